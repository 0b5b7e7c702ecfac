//! The loop behind the generated `serve`.

use crate::{Error, Result};

/// Repeats `serve_one` until the peer closes the link, which is a service's normal end.
pub fn until_closed(mut serve_one: impl FnMut() -> Result<()>) -> Result<()> {
    loop {
        match serve_one() {
            Ok(()) => {}
            Err(Error::Closed) => return Ok(()),
            Err(error) => return Err(error),
        }
    }
}

/// What a handler's stream came to. That its caller lost interest or left ends the stream alone,
/// since messages that came before that are still to be served.
pub fn unless_cancelled(streamed: Result<()>) -> Result<()> {
    match streamed {
        Err(Error::Cancelled | Error::Closed) => Ok(()),
        other => other,
    }
}
