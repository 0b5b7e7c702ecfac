//! The loop behind the generated `serve_async`.

use std::future::poll_fn;
use std::pin::pin;
use std::task::{Poll, ready};

use futures_util::StreamExt;
use futures_util::future::{Either, select};
use futures_util::stream::FuturesUnordered;

use super::endpoint::readiness;
use super::serving::unless_cancelled;
use crate::{Error, Receive, Reply, Result, StreamReply};

/// Runs the futures of calls side by side in this task, and those of other messages in order.
///
/// The link bounds the calls: each holds its slot for as long as it runs.
pub async fn serve_concurrently<E: Receive, F: Future<Output = Result<()>>>(
    mut endpoint: E,
    is_call: fn(&E::Received) -> bool,
    handle: impl Fn(E::Received) -> F,
) -> Result<()> {
    // The loop empties the inbox by itself, so a call that waits behind a full one is not stuck.
    let _drains = endpoint.__link().sender();
    let (mut calls, mut other) = (FuturesUnordered::new(), pin!(None::<F>));
    let failure = poll_fn(move |context| -> Poll<Result<()>> {
        loop {
            while let Poll::Ready(Some(outcome)) = calls.poll_next_unpin(context) {
                outcome?;
            }
            if let Some(current) = other.as_mut().as_pin_mut() {
                ready!(current.poll(context))?;
                other.set(None);
            }
            let turn = ready!(tokio::task::coop::poll_proceed(context));
            ready!(
                endpoint.__link().hold.poll(readiness, |core| core.waiters.add(context.waker()))
            )?;
            turn.made_progress();
            match endpoint.__try_recv()? {
                Some(call) if is_call(&call) => calls.push(handle(call)),
                message => other.set(message.map(&handle)),
            }
        }
    });
    match failure.await {
        Err(Error::Closed) => Ok(()),
        other => other,
    }
}

/// Answers with what `work` gives, or drops it when the caller cancels.
pub async fn answer_unless_cancelled<T>(
    reply: Reply<T>,
    work: impl Future<Output = T>,
) -> Result<()> {
    match select(pin!(work), pin!(reply.ticket.cancelled())).await {
        Either::Left((answer, _)) => reply.send(answer),
        Either::Right(_) => Ok(()),
    }
}

/// Runs `work`, or drops it when the caller cancels.
pub async fn stream_unless_cancelled<T, E, F: Future<Output = Result<()>>>(
    reply: StreamReply<T, E>,
    work: impl FnOnce(StreamReply<T, E>) -> F,
) -> Result<()> {
    let cancelled = reply.ticket.cancelled();
    match select(pin!(work(reply)), pin!(cancelled)).await {
        Either::Left((streamed, _)) => unless_cancelled(streamed),
        Either::Right(_) => Ok(()),
    }
}
