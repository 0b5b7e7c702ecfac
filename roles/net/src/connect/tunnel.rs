//! Asks a proxy for a tunnel, by `CONNECT`. Of its answer, only the status is ever passed on.

use futures_util::TryFutureExt;
use http::header::HOST;
use http::{HeaderMap, Request, StatusCode};
use hyper::client::conn::http1;
use hyper::upgrade::Parts;
use hyper_util::rt::TokioIo;

use super::Transport;
use crate::upload::Upload;

/// Bytes in the head of a proxy's answer, which seldom has more than a few lines.
const MAX_HEAD: usize = 16 << 10;

#[derive(Debug)]
pub(super) enum Failure {
    /// The proxy answered with this status.
    Refused(StatusCode),
    /// It gave no usable answer, for this reason.
    Broken(String),
}

/// Turns a connection to a proxy into one to `target`, which is `HOST:PORT`.
pub(super) async fn open(
    proxy: Transport,
    target: &str,
    headers: HeaderMap,
) -> Result<Transport, Failure> {
    let request = Request::connect(target).header(HOST, target).body(Upload::EMPTY);
    let mut request = request.map_err(broken)?;
    request.headers_mut().extend(headers);
    let mut builder = http1::Builder::new();
    builder.title_case_headers(true).max_buf_size(MAX_HEAD);
    let (mut sender, connection) = builder.handshake(TokioIo::new(proxy)).await.map_err(broken)?;
    let answered = async {
        let answer = sender.send_request(request).await.map_err(broken)?;
        if !answer.status().is_success() {
            return Err(Failure::Refused(answer.status()));
        }
        hyper::upgrade::on(answer).await.map_err(broken)
    };
    let (tunnel, ()) = tokio::try_join!(answered, connection.with_upgrades().map_err(broken))?;
    match tunnel.downcast::<TokioIo<Transport>>() {
        // A server never speaks first, so more bytes would be the proxy's, posing as the server's.
        Ok(Parts { io, read_buf, .. }) if read_buf.is_empty() => Ok(io.into_inner()),
        _ => Err(Failure::Broken("it sent more than its answer".into())),
    }
}

fn broken(error: impl std::error::Error + 'static) -> Failure {
    Failure::Broken(crate::describe(&error))
}
