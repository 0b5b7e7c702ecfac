//! An HTTP/1.1 server on loopback that sends canned replies, and records what it was sent.

use std::collections::HashMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use parking_lot::{Condvar, Mutex};

/// How long a test waits for a request that should come at once.
const PATIENCE: Duration = Duration::from_secs(30);

#[derive(Clone)]
pub(crate) struct Reply {
    bytes: Vec<u8>,
    /// Keeps the connection open afterwards, until the client closes it.
    stays_open: bool,
}

impl Reply {
    /// Sends these bytes, and closes the connection.
    pub(crate) fn raw(bytes: impl Into<Vec<u8>>) -> Self {
        Self { bytes: bytes.into(), stays_open: false }
    }

    /// `headers` is one line, or several with CRLF between them.
    pub(crate) fn new(status: u16, headers: impl AsRef<[u8]>, body: impl AsRef<[u8]>) -> Self {
        let body = body.as_ref();
        let start = format!(
            "HTTP/1.1 {status} X\r\nContent-Length: {}\r\nConnection: close\r\n",
            body.len()
        );
        Self::raw([start.as_bytes(), headers.as_ref(), b"\r\n\r\n", body].concat())
    }

    pub(crate) fn text(body: impl AsRef<[u8]>) -> Self {
        Self::new(200, "Content-Type: text/plain", body)
    }

    pub(crate) fn html(body: impl AsRef<[u8]>) -> Self {
        Self::new(200, "Content-Type: text/html", body)
    }

    pub(crate) fn css(body: &str) -> Self {
        Self::new(200, "Content-Type: text/css", body)
    }

    pub(crate) fn redirect(to: &str) -> Self {
        Self::new(302, format!("Location: {to}"), "")
    }

    /// A body of unknown length.
    pub(crate) fn chunked(body: &[u8], chunk_size: usize) -> Self {
        let mut bytes = b"HTTP/1.1 200 X\r\nTransfer-Encoding: chunked\r\n\r\n".to_vec();
        for chunk in body.chunks(chunk_size).chain([&[][..]]) {
            bytes.extend([format!("{:x}\r\n", chunk.len()).as_bytes(), chunk, b"\r\n"].concat());
        }
        Self::raw(bytes)
    }

    pub(crate) fn silence() -> Self {
        Self::raw([]).then_hang()
    }

    /// Leaves out the last byte.
    pub(crate) fn cut_short(mut self) -> Self {
        self.bytes.pop();
        self
    }

    pub(crate) fn then_hang(self) -> Self {
        Self { stays_open: true, ..self }
    }
}

/// A request, as it arrived.
#[derive(Clone)]
pub(crate) struct Seen {
    pub method: String,
    pub body: Vec<u8>,
    target: String,
    headers: Vec<(String, String)>,
}

impl Seen {
    /// Each value of a header, with the bytes that are not printable ASCII escaped.
    pub(crate) fn all(&self, name: &str) -> Vec<&str> {
        let named = self.headers.iter().filter(|(key, _)| key.eq_ignore_ascii_case(name));
        named.map(|(_, value)| value.as_str()).collect()
    }

    fn read(stream: &mut impl BufRead) -> Option<Self> {
        let start = line(stream)?;
        let mut words = start.split(' ').map(str::to_owned);
        let (method, target) = (words.next()?, words.next()?);
        let mut seen = Self { method, target, headers: Vec::new(), body: Vec::new() };
        while let Some((name, value)) = line(stream)?.split_once(':') {
            seen.headers.push((name.to_owned(), value.trim().to_owned()));
        }
        if let [length] = seen.all("content-length")[..] {
            stream.take(length.parse().ok()?).read_to_end(&mut seen.body).ok()?;
        } else if seen.all("transfer-encoding") == ["chunked"] {
            loop {
                let size = u64::from_str_radix(&line(stream)?, 16).ok()?;
                stream.take(size).read_to_end(&mut seen.body).ok()?;
                line(stream)?;
                if size == 0 {
                    break;
                }
            }
        }
        Some(seen)
    }
}

fn line(stream: &mut impl BufRead) -> Option<String> {
    let mut line = Vec::new();
    stream.read_until(b'\n', &mut line).ok()?;
    Some(line.strip_suffix(b"\r\n")?.escape_ascii().to_string())
}

#[derive(Default)]
struct State {
    routes: HashMap<String, Reply>,
    requests: Vec<Seen>,
    connections: usize,
}

#[derive(Clone)]
pub(crate) struct Site {
    pub address: SocketAddr,
    state: Arc<Mutex<State>>,
    arrival: Arc<Condvar>,
}

impl Site {
    /// Listens on `127.0.0.{host}`.
    pub(crate) fn on(host: u8) -> Self {
        Self::bind(SocketAddr::from(([127, 0, 0, host], 0)))
    }

    pub(crate) fn bind(address: SocketAddr) -> Self {
        let listener = TcpListener::bind(address).unwrap();
        let address = listener.local_addr().unwrap();
        let site = Self { address, state: Arc::default(), arrival: Arc::default() };
        let server = site.clone();
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                server.state.lock().connections += 1;
                let server = server.clone();
                thread::spawn(move || server.answer(&stream));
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

    /// Waits for a request for `path`, and takes the oldest.
    #[track_caller]
    pub(crate) fn take(&self, path: &str) -> Seen {
        let mut state = self.state.lock();
        loop {
            if let Some(index) = state.requests.iter().position(|seen| seen.target == path) {
                return state.requests.remove(index);
            }
            let waited = self.arrival.wait_for(&mut state, PATIENCE);
            assert!(!waited.timed_out(), "{path} was never requested");
        }
    }

    fn answer(&self, mut stream: &TcpStream) -> io::Result<()> {
        let mut reader = BufReader::new(stream);
        while let Some(seen) = Seen::read(&mut reader) {
            let route = self.state.lock().routes.get(&seen.target).cloned();
            self.state.lock().requests.push(seen);
            self.arrival.notify_all();
            let reply = route.unwrap_or_else(|| Reply::new(404, "Content-Type: text/plain", ""));
            stream.write_all(&reply.bytes)?;
            if !reply.stays_open {
                break;
            }
        }
        Ok(())
    }
}
