//! Answers a call from another call or from an iterator, as a [`Job`].

use std::future::poll_fn;
use std::task::{Poll, Waker, ready};

use super::job::Job;
use super::log_loss;
use super::serving::unless_cancelled;
use crate::{Error, Pending, Reply, Result, Stream, StreamError, StreamReply, Upload, Uploaded};

/// Items that a job sends before others get their turn.
const ITEMS_PER_TURN: usize = 64;

impl<T: 'static> Reply<T> {
    /// Answers with the answer to `call`, which is usually on another link. If this call is cancelled or
    /// its caller goes, `call` is cancelled.
    ///
    /// ```
    /// use ipc_core::Protocol;
    ///
    /// #[derive(Protocol)]
    /// pub enum Maths {
    ///     #[call(reply = u64)]
    ///     Square(u64),
    /// }
    ///
    /// fn broker(mut front: maths::Server, back: maths::Client) -> ipc_core::Result<()> {
    ///     loop {
    ///         let maths::server::InOpen::Square(number, reply) = front.recv()?;
    ///         reply.forward(back.square(number))?;
    ///     }
    /// }
    ///
    /// fn main() -> ipc_core::Result<()> {
    ///     let ((client, front), (back, mut server)) = (maths::pair()?, maths::pair()?);
    ///     std::thread::spawn(|| broker(front, back));
    ///     let answer = client.square(3);
    ///
    ///     let maths::server::InOpen::Square(number, reply) = server.recv()?;
    ///     reply.send(number * number)?;
    ///     assert_eq!(answer.wait()?, 9);
    ///     Ok(())
    /// }
    /// ```
    ///
    /// If a [`LinkSet`](crate::LinkSet) or tokio drives the link that this call came on, it returns at once, and
    /// that does the work on both links. Otherwise it blocks until the call is answered or cancelled.
    ///
    /// If `call` fails or its answer cannot be sent on, the caller gets [`Dropped`](Error::Dropped). To tell it more, use
    /// [`forward_with`](Self::forward_with).
    ///
    /// # Errors
    /// Only where it blocks, if the process is out of descriptors. Nothing that either peer does is an error.
    pub fn forward(self, call: Pending<T>) -> Result<()> {
        self.job_for(call).start()
    }

    /// Like [`forward`](Self::forward), for a call that has an upload. It also sends `items` to the upload of `call`, as
    /// [`Upload::forward`] does.
    ///
    /// # Errors
    /// As for `forward`.
    pub fn forward_upload<U: 'static>(
        self,
        items: Uploaded<U>,
        call: (Upload<U>, Pending<T>),
    ) -> Result<()> {
        self.job_for(call.1).with(call.0.job_for(items)).start()
    }

    /// Like [`forward`](Self::forward), but `convert` makes the answer from that of `call`, or from its error.
    /// It may run on the thread of a `LinkSet`, so it must not block.
    ///
    /// # Errors
    /// As for [`forward`](Self::forward).
    pub fn forward_with<U: 'static>(
        self,
        call: Pending<U>,
        convert: impl FnOnce(Result<U>) -> T + Send + 'static,
    ) -> Result<()> {
        self.relay(call, |answer| Some(convert(answer))).start()
    }

    fn job_for(self, call: Pending<T>) -> Job {
        let spec = call.call.hold.spec;
        self.relay(call, move |answer| answer.inspect_err(|error| log_loss(spec, error)).ok())
    }

    fn relay<U: 'static>(
        self,
        mut call: Pending<U>,
        convert: impl FnOnce(Result<U>) -> Option<T> + Send + 'static,
    ) -> Job {
        let (home, other) = (self.ticket.hold.clone(), call.call.hold.clone());
        let work = async move {
            let answer =
                poll_fn(|context| match self.ticket.is_cancelled_or_wake(context.waker()) {
                    true => Poll::Ready(None),
                    false => call.poll_in_job(context.waker()).map(Some),
                });
            if let Some(value) = answer.await.and_then(convert) {
                let answer = self.encode(value)?;
                self.ticket.queue(answer);
            }
            Ok(())
        };
        Job::new([&home, &other], &home, work).quietly()
    }
}

impl<T: 'static, E: 'static> StreamReply<T, E> {
    /// Sends the items of `stream`, which is usually on another link, and ends as it ends. The caller's pace and its
    /// cancellation reach the stream's server.
    ///
    /// It blocks or returns at once as [`Reply::forward`] does. If the other link fails, the caller gets the items
    /// that came and then [`Dropped`](Error::Dropped).
    ///
    /// # Errors
    /// As for [`Reply::forward`].
    pub fn forward(self, stream: Stream<T, E>) -> Result<()> {
        self.job_for(stream).start()
    }

    /// Like [`forward`](Self::forward), for a call that has an upload. It also sends `items` to the upload of `call`, as
    /// [`Upload::forward`] does.
    ///
    /// # Errors
    /// As for `forward`.
    pub fn forward_upload<U: 'static>(
        self,
        items: Uploaded<U>,
        call: (Upload<U>, Stream<T, E>),
    ) -> Result<()> {
        self.job_for(call.1).with(call.0.job_for(items)).start()
    }

    fn job_for(self, mut stream: Stream<T, E>) -> Job {
        let (home, other) = (self.ticket.hold.clone(), stream.call.hold.clone());
        let work =
            self.fill(|_| false, move |waker| stream.poll_with(|call| call.poll_in_job(waker)));
        Job::new([&home, &other], &home, work).quietly()
    }

    /// Sends each item as the caller has room for it, and then finishes. An `Err` ends the stream with that error.
    ///
    /// It blocks or returns at once as [`Reply::forward`] does. So a handler of [`Clients`](crate::Clients) can send a
    /// stream of any length. The iterator then runs on the serving thread, so like the handler it must not block or panic.
    ///
    /// # Errors
    /// Only where it blocks: as for [`send`](Self::send), or if the process is out of descriptors. A caller that has
    /// cancelled or gone is no error.
    pub fn finish_with(
        self,
        items: impl IntoIterator<Item = Result<T, E>, IntoIter: Send + 'static>,
    ) -> Result<()> {
        let (home, mut items) = (self.ticket.hold.clone(), items.into_iter());
        let next =
            move |_: &Waker| Poll::Ready(items.next().transpose().map_err(StreamError::Failed));
        Job::new([&home, &home], &home, self.fill(|_| false, next)).start()
    }

    /// Sends what `next` gives, taking each item only when there is room for it. It gives up once `is_void`.
    async fn fill(
        self,
        is_void: impl Fn(&Waker) -> bool,
        mut next: impl FnMut(&Waker) -> Poll<Result<Option<T>, StreamError<E>>>,
    ) -> Result<()> {
        let end = poll_fn(|context| {
            let waker = context.waker();
            if is_void(waker) {
                return Poll::Ready(Err(Error::Cancelled));
            }
            for _ in 0..ITEMS_PER_TURN {
                ready!(self.poll_room(waker))?;
                match ready!(next(waker)) {
                    Ok(Some(item)) => self.queue_item(item)?,
                    Ok(None) => return Poll::Ready(self.encode_end(None)),
                    Err(StreamError::Failed(error)) => {
                        return Poll::Ready(self.encode_end(Some(error)));
                    }
                    Err(StreamError::Link(Error::Cancelled)) => {
                        return Poll::Ready(Err(Error::Cancelled));
                    }
                    Err(StreamError::Link(error)) => {
                        log_loss(self.ticket.hold.spec, &error);
                        return Poll::Ready(Err(Error::Cancelled));
                    }
                }
            }
            waker.wake_by_ref();
            Poll::Pending
        });
        let end = end.await;
        unless_cancelled(end.map(|end| self.ticket.queue(end)))
    }
}

impl<T: 'static> Upload<T> {
    /// Sends the items of an upload that came on another link, and ends as that ends. The pace and the
    /// cancellation of either end reach the other.
    ///
    /// It blocks or returns at once as [`Reply::forward`] does. It is for a call with outcomes; any other has
    /// [`Reply::forward_upload`].
    ///
    /// # Errors
    /// As for [`Reply::forward`].
    pub fn forward(self, items: Uploaded<T>) -> Result<()> {
        self.job_for(items).start()
    }

    fn job_for(self, mut items: Uploaded<T>) -> Job {
        let Self(sink) = self;
        let (home, other) = (items.call.hold.clone(), sink.ticket.hold.clone());
        let has_failed = items.call.failure();
        let next = move |waker: &Waker| items.poll_with(|call| call.poll_in_job(waker));
        Job::new([&home, &other], &other, sink.fill(has_failed, next)).quietly()
    }
}
