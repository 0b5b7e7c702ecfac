//! The parent's side of one call, from its arguments to its result.
//!
//! The caller itself keeps the timeout, and looks for the answer before it kills. So a child that
//! has written its whole answer in time lives on, however late its caller gets to run.
//!
//! Blocking and async callers run the same futures. A thread blocks inside them, where a task waits.

use std::time::Duration;
use std::{io, mem};

use super::super::CALL;
use super::super::call::{Call, Watch, unless_cancelled};
use super::super::head::{Answer, Head, Id, Order};
use super::callbacks::Asked;
use super::clock::Clock;
use super::options::{Makes, Options};
use super::residence::Visit;
use super::seat::Seat;
use crate::Error;
#[cfg(feature = "tokio")]
use crate::process::pooling::blocking::Waiter;
use crate::process::watching::debugger;
use crate::process::{Exit, Failure, Usage};
use crate::session::Outstanding;
use crate::sys::Deadline;
use crate::wire::arena::Arena;
use crate::wire::frame::LinkFrame;
use crate::wire::{DecodeError, Decoder, EncodeError, Encoder, retries};

/// One call. If it is dropped while the two sides are out of step, the child is killed.
pub struct Conversation {
    /// `None` only while this is dropped.
    seat: Option<Seat>,
    pub(super) options: Options,
    pub(super) id: Id,
    pub(super) stage: Stage,
    pub(super) clock: Clock,
    /// The memory with the arguments, while the child may be reading them.
    arena: Option<Box<Arena>>,
    /// The child may hold what the call makes, and no handle stands for that.
    pub(super) has_made: bool,
    /// The function has returned, and what follows are its items.
    has_run: bool,
    /// It is finishing other calls, before its own.
    pub(super) is_catching_up: bool,
    /// For a `Call`: its watch while the child is working, and the child's usage when last counted.
    watch: Option<Watch>,
    usage: Option<Usage>,
}

pub(super) enum Stage {
    /// The child waits for a call.
    Idle,
    /// The child is working.
    Sent(Outstanding),
    /// The result has come, and is yet to be read.
    Answered(Asked),
    /// The child waits for the outcome of a callback, or has failed.
    OutOfStep,
}

impl Conversation {
    #[inline]
    pub(super) fn new(seat: Seat, options: Options, timeout: Duration) -> Self {
        let clock = Clock::new(options.call.as_ref().and_then(|it| it.timeout).unwrap_or(timeout));
        let (id, seat, stage) = (seat.new_id(), Some(seat), Stage::Idle);
        let (arena, watch, usage) = (None, None, None);
        let (has_made, has_run, is_catching_up) = (false, false, false);
        Self {
            seat,
            options,
            id,
            stage,
            clock,
            arena,
            has_made,
            has_run,
            is_catching_up,
            watch,
            usage,
        }
    }

    #[inline]
    pub(super) fn seat(&self) -> &Seat {
        self.seat.as_ref().expect("a live call has its seat")
    }

    #[inline]
    pub(super) fn seat_mut(&mut self) -> &mut Seat {
        self.seat.as_mut().expect("a live call has its seat")
    }

    pub(super) async fn entered(mut self) -> Result<Self, Failure> {
        self.enter().await.map(|()| self)
    }

    /// Waits until the child can take this call's next order.
    pub(super) async fn enter(&mut self) -> Result<(), Failure> {
        let (child, call) = (self.seat().child(), self.options.call.clone());
        if child.is_inherited() {
            let name = child.name();
            let reason =
                format!("this `{name}` belongs to the process that this one was forked from");
            return Err(Error::from(io::Error::other(reason)).into());
        }
        call.as_ref().map_or(Ok(()), Call::check)?;
        if let Some(Seat::Object(visit)) = &mut self.seat {
            visit.enter(self.options.waiter, call.as_ref(), &mut self.clock.left).await?;
            unless_cancelled(call.as_ref(), self.catch_up()).await??;
        }
        self.watch()
    }

    /// Has a cancellation kill the child, until the call returns.
    #[inline]
    pub(super) fn watch(&mut self) -> Result<(), Failure> {
        let (Some(call), Some(seat)) = (&self.options.call, &self.seat) else { return Ok(()) };
        self.watch = Some(call.watch_over(seat.child())?);
        self.usage.get_or_insert_with(|| seat.child().usage());
        Ok(())
    }

    /// Sends the arguments.
    #[inline]
    pub fn send(
        &mut self,
        write: impl FnOnce(&mut Encoder) -> Result<(), EncodeError>,
    ) -> Result<(), Failure> {
        let (id, directories, seat) = (self.id, self.options.directories.len(), self.seat_mut());
        let mut arena = seat.memory().map(|memory| memory.arguments.take().unwrap_or_default());
        let frame = super::encode(seat.link(), &mut arena, |out| {
            out.directories = directories;
            Head { order: Order::Call, id, route: seat.route() }.write(out)?;
            write(out)
        });
        let frame = frame.inspect_err(|_| self.forget_kept()).map_err(Error::from)?;
        (self.arena, self.has_made) = (arena, self.options.makes != Makes::Nothing);
        self.hand_over(frame);
        Ok(())
    }

    /// Gives the child its turn.
    #[inline]
    pub(super) fn hand_over(&mut self, frame: LinkFrame) {
        if !self.clock.start() {
            self.time_is_up();
        }
        self.stage = Stage::Sent(self.seat().link().call_encoded(Ok(frame)));
    }

    /// Waits for the child. It gives each callback that the call lends, and `None` once the result has come.
    #[inline]
    pub async fn wait(&mut self) -> Result<Option<Asked>, Failure> {
        loop {
            let frame = match self.answer().await {
                Ok(frame) => frame,
                Err(error) => return Err(Box::pin(self.explain(error)).await),
            };
            self.stage = Stage::OutOfStep;
            let (answer, start) = Answer::read(&frame.body).map_err(|it| self.refuse(it))?;
            let asked = |place| Asked { place, frame, start };
            match answer {
                Answer::Result => {
                    self.stage = Stage::Answered(asked(0));
                    self.deliver_output().await;
                    return Ok(None);
                }
                Answer::Lent(place) => return Ok(Some(asked(place))),
                Answer::Kept(key) => self.call_kept(key, asked(0))?,
                Answer::Release(key) => self.release(key, asked(0))?,
                Answer::Refused(refusal) => {
                    let (role, reason) = (self.seat().child().name(), refusal.reason());
                    self.stage = Stage::Idle;
                    self.clock.stop();
                    if !self.has_run && !self.is_catching_up {
                        self.forget_kept();
                    }
                    return Err(Failure::Refused { role, reason });
                }
            }
        }
    }

    #[inline]
    async fn answer(&mut self) -> Result<LinkFrame, Error> {
        loop {
            let Stage::Sent(answer) = &mut self.stage else { return Err(Error::Dropped) };
            let deadline = self.clock.deadline;
            let answer = match self.options.waiter {
                #[cfg(feature = "tokio")]
                Waiter::Task => Box::pin(within(self.seat.as_ref(), answer, deadline)).await,
                _ => answer.wait(deadline).map_err(|error| *error),
            };
            match answer {
                Err(Error::TimedOut) if self.clock.extend() => {}
                Err(Error::TimedOut) => self.time_is_up(),
                answer => return answer,
            }
        }
    }

    /// Killing the child closes its link, which ends the wait.
    #[cold]
    fn time_is_up(&mut self) {
        if self.seat().child().is_held_by_debugger() {
            self.clock = Clock::new(debugger::RECHECK);
            self.clock.start();
            return;
        }
        self.count_usage();
        self.seat().child().liveness().kill(Exit::TimedOut);
        self.clock.deadline = Deadline::NEVER;
    }

    #[inline]
    fn count_usage(&mut self) {
        if let (Some(call), Some(seat), Some(last)) =
            (&self.options.call, &self.seat, &mut self.usage)
        {
            call.count(seat.child(), last);
        }
    }

    /// Reads the result.
    #[inline]
    pub fn result<T>(
        &mut self,
        read: impl FnOnce(&mut Decoder<'_>) -> Result<T, DecodeError>,
    ) -> Result<T, Failure> {
        let Stage::Answered(mut result) = mem::replace(&mut self.stage, Stage::OutOfStep) else {
            return Err(Error::Dropped.into());
        };
        let result = self.arguments(&mut result, read)?;
        self.settle();
        Ok(result)
    }

    /// Reads the arguments of a callback. That counts as the child's time, since it chose them.
    #[inline]
    pub fn arguments<'a, T>(
        &self,
        Asked { frame, start, .. }: &'a mut Asked,
        read: impl FnOnce(&mut Decoder<'a>) -> Result<T, DecodeError>,
    ) -> Result<T, Failure> {
        let read = |input: &mut Decoder<'a>| input.raw(*start).and_then(|_| read(input));
        let hold = &self.seat().link().hold;
        Ok(retries::until(self.clock.deadline, || hold.decode_answer(frame, read))?)
    }

    /// The child has answered, and waits for another call.
    #[inline]
    fn settle(&mut self) {
        (self.stage, self.watch, self.has_run) = (Stage::Idle, None, true);
        let arena = self.arena.take();
        if let Some((arena, memory)) = arena.zip(self.seat_mut().memory()) {
            memory.arguments = Some(arena).filter(|arena| arena.is_worth_keeping());
        }
        if !matches!(self.seat, Some(Seat::Worker(_))) || self.has_made {
            self.clock.stop();
        }
        match &mut self.seat {
            Some(Seat::Object(visit)) => visit.leave(&mut self.clock.left),
            Some(Seat::Worker(lease)) if self.has_made => lease.leave_thread(),
            _ => {}
        }
    }

    /// Passes on what the child has printed, so that it comes before the result.
    #[inline]
    async fn deliver_output(&mut self) {
        let (backlog, deadline) = (self.seat().child().deliver_output(), self.clock.deadline);
        // A child that has been killed has no deadline left to bound the wait.
        if !backlog.is_empty() && self.seat().child().liveness().is_running() {
            self.options.waiter.wait_for(backlog, deadline).await;
        }
    }

    async fn explain(&mut self, error: Error) -> Failure {
        // The child could not encode its result, and is as good as before.
        if matches!(error, Error::Encode(_)) {
            self.stage = Stage::Idle;
            self.deliver_output().await;
            if !self.is_catching_up {
                self.settle();
            }
            return error.into();
        }
        self.stage = Stage::OutOfStep;
        let child = self.seat().child();
        let failure = match self.options.waiter {
            #[cfg(feature = "tokio")]
            Waiter::Task => child.explain_async(error).await,
            _ => child.explain(error),
        };
        self.options.call.as_ref().and_then(|call| call.check().err()).unwrap_or(failure)
    }

    /// Ends the link over an answer that makes no sense.
    #[cold]
    pub(super) fn refuse(&self, reason: DecodeError) -> Failure {
        self.seat().link().hold.refuse_answer(CALL, reason).into()
    }
}

/// Waits in a task. One that is no longer polled would not keep the timeout, so a worker also gets a
/// deadline of its own.
#[cfg(feature = "tokio")]
async fn within(
    seat: Option<&Seat>,
    answer: &mut Outstanding,
    deadline: Deadline,
) -> Result<LinkFrame, Error> {
    /// Long enough for a busy task to look for an answer that came in time.
    const GRACE: Duration = Duration::from_secs(30);
    let worker = seat.filter(|seat| matches!(seat, Seat::Worker(_))).map(Seat::child);
    worker.inspect(|child| child.kill_after(deadline.left().saturating_add(GRACE)));
    let mut answer = std::future::poll_fn(|task| answer.poll(task.waker()));
    let answer = crate::process::watching::timer::within(deadline, &mut answer).await;
    worker.inspect(|child| child.cancel_deadline());
    answer.unwrap_or(Err(Error::TimedOut))
}

impl Drop for Conversation {
    #[inline]
    fn drop(&mut self) {
        self.watch = None;
        self.count_usage();
        let made = self.has_made.then(|| self.route_of_made());
        match (self.seat.take(), mem::replace(&mut self.stage, Stage::Idle)) {
            (Some(Seat::Worker(lease)), Stage::Idle) if made.is_none() => lease.give_back(),
            (Some(Seat::Object(mut visit)), stage) if !visit.residence.child.is_inherited() => {
                let Visit { residence, target, .. } = &visit;
                // A call needs the callbacks that it lends, and a constructor's object would have no handle.
                let can_run_on = !self.options.is_lending && target.is_some();
                match stage {
                    Stage::Idle | Stage::Answered(_) => {}
                    Stage::Sent(answer) if can_run_on || self.is_catching_up => {
                        self.clock.stop();
                        residence.state.lock().abandoned = Some((answer, self.clock));
                    }
                    Stage::Sent(_) | Stage::OutOfStep => residence.child.kill(),
                }
                residence.state.lock().unwanted.extend(made);
                visit.leave(&mut self.clock.left);
            }
            // A worker that is not given back is killed.
            _ => {}
        }
    }
}
