//! An HTTP/1.1 server on loopback that sends canned replies and counts its connections.

use std::collections::HashMap;
use std::io::{self, BufRead, BufReader, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::Arc;
use std::thread;

use parking_lot::Mutex;

#[derive(Clone)]
pub(crate) struct Reply {
    bytes: Vec<u8>,
    /// Keeps the connection open afterwards, until the client closes it.
    hangs: bool,
}

impl Reply {
    pub(crate) fn new(status: u16, header: &str, body: impl AsRef<[u8]>) -> Self {
        let body = body.as_ref();
        let head = format!(
            "HTTP/1.1 {status} X\r\n{header}\r\nContent-Length: {}\r\nConnection: close\r\n\r\n",
            body.len()
        );
        Self { bytes: [head.as_bytes(), body].concat(), hangs: false }
    }

    pub(crate) fn html(body: impl AsRef<[u8]>) -> Self {
        Self::new(200, "Content-Type: text/html", body)
    }

    pub(crate) fn css(body: &str) -> Self {
        Self::new(200, "Content-Type: text/css", body)
    }

    pub(crate) fn redirect(to: &str) -> Self {
        Self::new(302, &format!("Location: {to}"), "")
    }

    pub(crate) fn silence() -> Self {
        Self { bytes: Vec::new(), hangs: true }
    }

    /// Leaves out the last byte.
    pub(crate) fn cut_short(mut self) -> Self {
        self.bytes.pop();
        self
    }

    pub(crate) fn then_hang(self) -> Self {
        Self { hangs: true, ..self }
    }
}

#[derive(Default)]
struct State {
    routes: HashMap<String, Reply>,
    connections: usize,
}

pub(crate) struct Site {
    pub address: SocketAddr,
    state: Arc<Mutex<State>>,
}

impl Site {
    /// Listens on `127.0.0.{host}`.
    pub(crate) fn on(host: u8) -> Self {
        let listener = TcpListener::bind(SocketAddr::from(([127, 0, 0, host], 0))).unwrap();
        let site = Self { address: listener.local_addr().unwrap(), state: Arc::default() };
        let state = site.state.clone();
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                state.lock().connections += 1;
                let state = state.clone();
                thread::spawn(move || answer(&stream, &state));
            }
        });
        site
    }

    /// Adds a route, and returns its URL.
    pub(crate) fn at(&self, path: &str, reply: Reply) -> String {
        self.state.lock().routes.insert(path.to_owned(), reply);
        format!("http://{}{path}", self.address)
    }

    pub(crate) fn connections(&self) -> usize {
        self.state.lock().connections
    }
}

fn answer(mut stream: &TcpStream, state: &Mutex<State>) -> io::Result<()> {
    let lines = BufReader::new(stream).lines().map_while(Result::ok);
    let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
    let route =
        head.first().and_then(|line| state.lock().routes.get(line.split(' ').nth(1)?).cloned());
    let reply = route.unwrap_or_else(|| Reply::new(404, "Content-Type: text/plain", ""));
    stream.write_all(&reply.bytes)?;
    if reply.hangs {
        io::copy(&mut stream, &mut io::sink())?;
    }
    Ok(())
}
