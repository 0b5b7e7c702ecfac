//! The life of one fetch: it waits its turn, answers its call, and then streams its body.
//!
//! Whatever ends it early (its deadline, its zone, its caller) drops its work, and so its socket.

use std::sync::Arc;
use std::time::Duration;

use contracts::FetchError;
use ipc_core::Reply;
use tokio::sync::Semaphore;
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

use crate::download::Pump;
use crate::zone::Partition;

/// Runs one fetch as a task. `slots` limits this client's fetches in flight. `work` returns the
/// answer, and the pump if the body goes by ring. The token that `work` gets is cancelled when the
/// fetch ends, however it ends.
pub(crate) fn launch<T, E, Work>(
    partition: &Arc<Partition>,
    slots: Arc<Semaphore>,
    timeout: Duration,
    reply: Reply<Result<T, E>>,
    work: impl FnOnce(CancellationToken) -> Work,
) where
    T: Send + 'static,
    E: From<FetchError> + Send + 'static,
    Work: Future<Output = Result<(T, Option<Pump>), E>> + Send + 'static,
{
    // The task holds the zone, which is then not idle.
    let (zone, ended) = (partition.clone(), CancellationToken::new());
    let work = work(ended.clone());
    partition.shared.fetches.spawn(async move {
        let _end = ended.drop_guard();
        let interruption = async {
            tokio::select! {
                () = sleep(timeout) => FetchError::TimedOut(timeout),
                () = zone.closed.cancelled() => FetchError::ZoneClosed,
            }
        };
        let mut interruption = std::pin::pin!(interruption);
        let turn = async {
            [slots.acquire().await.ok(), zone.shared.budgets.fetches.acquire().await.ok()]
        };
        let (_slots, outcome) = tokio::select! {
            biased;
            reason = &mut interruption => (None, Err(reason.into())),
            () = reply.cancelled() => return,
            done = async { (Some(turn.await), work.await) } => done,
        };
        let (answer, pump) =
            outcome.map_or_else(|error| (Err(error), None), |(answer, pump)| (Ok(answer), pump));
        // An answer that cannot be sent fails the call by being dropped.
        let (Ok(()), Some(mut pump)) = (reply.send(answer), pump) else { return };
        let pumped = tokio::select! {
            biased;
            reason = interruption => Err(reason),
            pumped = pump.run() => pumped,
        };
        match pumped {
            Ok(()) => pump.writer.finish(),
            Err(reason) => pump.writer.abort(reason),
        }
    });
}
