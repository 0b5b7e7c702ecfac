//! The demo's two origins, on loopback ports.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::sync::Arc;
use std::thread;

use engine::WebUrl;
use parking_lot::Mutex;

use crate::Failure;

/// Bytes read of a request.
const MAX_REQUEST: u64 = 16 << 10;

/// Bytes in the large body: four times a ring's window.
pub(super) const LARGE: usize = 1 << 20;

pub(super) struct Site {
    pub home: WebUrl,
    pub other: WebUrl,
    /// The path and the `Cookie` header of each request so far.
    requests: Mutex<Vec<(String, String)>>,
}

impl Site {
    /// Serves until the process ends.
    pub(super) fn serve() -> Result<Arc<Self>, Failure> {
        let listen = || {
            let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
            Ok::<_, Failure>((format!("http://{}/", listener.local_addr()?).parse()?, listener))
        };
        let ((home, first), (other, second)) = (listen()?, listen()?);
        let site = Arc::new(Self { home, other, requests: Mutex::default() });
        for listener in [first, second] {
            let site = site.clone();
            thread::spawn(move || {
                for stream in listener.incoming().flatten() {
                    let site = site.clone();
                    thread::spawn(move || site.answer(stream));
                }
            });
        }
        Ok(site)
    }

    /// The `Cookie` header of the last request for `path`.
    pub(super) fn cookies_at(&self, path: &str) -> Option<String> {
        let requests = self.requests.lock();
        requests.iter().rfind(|(asked, _)| asked == path).map(|(_, cookies)| cookies.clone())
    }

    fn answer(&self, mut stream: TcpStream) -> io::Result<()> {
        let lines = BufReader::new((&stream).take(MAX_REQUEST)).lines().map_while(Result::ok);
        let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
        let path = head.first().and_then(|line| line.split(' ').nth(1)).unwrap_or_default();
        let cookies =
            head.iter().find_map(|line| line.strip_prefix("Cookie: ")).unwrap_or_default();
        self.requests.lock().push((path.to_owned(), cookies.to_owned()));

        let (kind, body) = match path {
            "/" => (
                "text/html\r\nSet-Cookie: session=secret; HttpOnly",
                include_str!("page.html").replace("OTHER/", self.other.as_str()),
            ),
            "/style.css" => ("text/css", include_str!("style.css").to_owned()),
            "/script.js" => ("text/javascript", include_str!("script.js").to_owned()),
            "/large.txt" => ("text/plain", "~".repeat(LARGE)),
            "/balance.json" => ("application/json", r#"{"balance": 1000}"#.to_owned()),
            _ => ("text/html", "<title>Elsewhere</title><h1>Another origin</h1>".to_owned()),
        };
        let length = body.len();
        let response = format!(
            "HTTP/1.1 200 OK\r\nContent-Type: {kind}\r\nContent-Length: {length}\r\n\
             Connection: close\r\n\r\n{body}"
        );
        stream.write_all(response.as_bytes())
    }
}
