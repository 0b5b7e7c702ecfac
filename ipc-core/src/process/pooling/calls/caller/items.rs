//! The caller's side of an iterator or a stream that lives in the child.
//!
//! Each item is asked for, so the child does no work ahead of its caller. All items share the call's time.

use super::super::head::{Head, Order};
use super::conversation::{Conversation, Stage};
use crate::Error;
use crate::process::Failure;
use crate::process::pooling::blocking::block;
use crate::wire::codec::Decode;

impl Conversation {
    /// Asks for the next item.
    pub async fn ask_for_item(&mut self) -> Result<(), Failure> {
        self.order(Order::Next).await
    }

    async fn order(&mut self, order: Order) -> Result<(), Failure> {
        self.enter().await?;
        let head = Head { order, id: self.id, route: self.route_of_made() };
        let frame = super::encode(self.seat().link(), &mut None, |out| head.write(out));
        self.hand_over(frame.map_err(Error::from)?);
        Ok(())
    }

    /// Reads the item that has come, if the iterator has not ended.
    pub fn item<T>(&mut self, read: Decode<T>) -> Result<Option<T>, Failure> {
        let item =
            self.result(|input| input.compact::<bool>()?.then(|| read(input)).transpose())?;
        self.has_made = item.is_some();
        Ok(item)
    }
}

/// Waits for the child, and answers the callbacks to the `L` that its call lends.
type Wait<L> = fn(&mut Conversation, &mut L) -> Result<(), Failure>;

/// Makes the caller's iterator, which ends after a failure.
pub fn iterator<L, T>(
    conversation: Conversation,
    lent: L,
    wait: Wait<L>,
    read: Decode<T>,
) -> impl Iterator<Item = Result<T, Failure>> {
    Items { running: Some((conversation, lent)), wait, read }
}

struct Items<L, T> {
    /// Dropped at the end, which frees the worker.
    running: Option<(Conversation, L)>,
    wait: Wait<L>,
    read: Decode<T>,
}

impl<L, T> Iterator for Items<L, T> {
    type Item = Result<T, Failure>;

    fn next(&mut self) -> Option<Self::Item> {
        let (conversation, lent) = self.running.as_mut()?;
        let item = block(async {
            conversation.ask_for_item().await?;
            (self.wait)(conversation, lent)?;
            conversation.item(self.read)
        });
        self.running.take_if(|_| !matches!(item, Ok(Some(_))));
        item.transpose()
    }
}

/// Drops the iterator in the child, where it may have a writer to flush.
impl<L, T> Drop for Items<L, T> {
    fn drop(&mut self) {
        let Some((conversation, lent)) = &mut self.running else { return };
        if matches!(conversation.stage, Stage::Idle) && !std::thread::panicking() {
            let dropped = block(async {
                conversation.order(Order::Drop).await?;
                (self.wait)(conversation, lent)?;
                conversation.result(|_| Ok(()))
            });
            conversation.has_made = dropped.is_err();
        }
    }
}

/// Makes the caller's stream, which ends after a failure. `next` gives its state back with each item.
#[cfg(feature = "tokio")]
pub fn stream<S, T, F: Future<Output = (Result<Option<T>, Failure>, S)>>(
    state: S,
    next: fn(S) -> F,
) -> impl super::super::Stream<Item = Result<T, Failure>> + Unpin {
    use futures_util::StreamExt;

    let items = futures_util::stream::unfold(Some(state), move |state| async move {
        let (item, state) = next(state?).await;
        let state = item.is_ok().then_some(state);
        Some((item.transpose()?, state))
    });
    Box::pin(items.fuse())
}
