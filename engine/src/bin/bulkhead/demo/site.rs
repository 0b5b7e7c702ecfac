//! The demo's site, on a loopback port.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::thread;

use engine::WebUrl;

use crate::Failure;

/// Bytes read of a request.
const MAX_REQUEST: u64 = 16 << 10;

/// Serves until the process ends, and returns the URL of the page.
pub(super) fn serve() -> Result<WebUrl, Failure> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
    let url = format!("http://{}/", listener.local_addr()?).parse()?;
    thread::spawn(move || {
        listener.incoming().flatten().for_each(|stream| drop(thread::spawn(|| answer(stream))))
    });
    Ok(url)
}

fn answer(mut stream: TcpStream) -> io::Result<()> {
    let lines = BufReader::new((&stream).take(MAX_REQUEST)).lines().map_while(Result::ok);
    let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
    let (status, kind, body) = match head.first().and_then(|line| line.split(' ').nth(1)) {
        Some("/") => ("200 OK", "text/html", include_str!("page.html")),
        Some("/style.css") => ("200 OK", "text/css", include_str!("style.css")),
        _ => ("404 Not Found", "text/plain", ""),
    };
    let length = body.len();
    let response = format!(
        "HTTP/1.1 {status}\r\nContent-Type: {kind}; charset=utf-8\r\nContent-Length: {length}\r\n\
         Connection: close\r\n\r\n{body}"
    );
    stream.write_all(response.as_bytes())
}
