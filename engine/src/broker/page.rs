//! The broker's links to one renderer and to its scene in the compositor. Their messages become
//! updates for the planner.

use std::time::Duration;

use contracts::rendering::broker::{Showing, WhileShowing};
use contracts::{Document, Granting, Input, Refusal, Size, granting, rendering};
use ipc_core::process::Child;
use ipc_core::{Endpoint, Limits, Pending, Reply};

use super::decodes::Decodes;
use super::frames::Frames;
use super::grants::{DocumentSource, Grants};
use super::planner::{DocumentId, Update};
use super::{Io, Key};
use crate::Error;
use crate::error::EXIT_GRACE;
use crate::meter::{Meter, TICK};

/// How long a renderer may leave replies unread. It reads none during a layout, which can take long
/// on a busy machine. A hung renderer is detected much sooner, by its ping or the page's timeout.
const UNREAD_TIMEOUT: Duration = Duration::from_secs(300);

/// Which part of a page is ready.
#[derive(Clone, Copy)]
pub(super) enum PageKey {
    Link,
    Exit,
    Input,
    Ping,
    Frame,
    ScrollPaused,
    Granting,
    LocalLoad,
    Decoder,
    Tick,
}

type Outcome = Result<Option<Update>, Error>;

pub(super) struct Page {
    id: DocumentId,
    child: Child,
    link: Showing,
    /// Whether the link has given its last message.
    has_ended: bool,
    grants: Grants,
    pub decodes: Decodes,
    input: Option<Pending<()>>,
    ping: Option<Pending<()>>,
    /// Set while the ping is unanswered.
    meter: Option<Meter>,
    script: Option<ScriptDeadline>,
    is_ticking: bool,
    frames: Frames,
    navigation: Option<Reply<()>>,
}

/// The processor time by which the renderer has promised to be out of its scripts.
struct ScriptDeadline {
    at: Duration,
    /// Whether the deadline has passed. The renderer counts as stuck only if its link is then found
    /// empty, since a message that lifts the deadline may still be queued.
    has_passed: bool,
}

impl Page {
    pub(super) fn open(
        id: DocumentId,
        child: Child,
        blank: rendering::Broker,
        document: Document,
        source: DocumentSource,
        io: &mut Io,
    ) -> Result<Self, Error> {
        if document.presentation.is_too_large() {
            return Err(Error::OptionsTooLarge);
        }
        let (ours, theirs) = ipc_core::link::<granting::Broker>()?;
        let granting = ours.open()?;
        io.listen(Key::Page(id, PageKey::Link), &blank)?;
        io.listen(Key::Page(id, PageKey::Granting), &granting)?;
        io.set.watch(Key::Page(id, PageKey::Exit), &child);
        let frames = Frames::new(id, document.presentation.is_transparent);
        let (link, grants) = (blank.load(document, theirs)?, Grants::new(id, granting, source));
        Ok(Self {
            id,
            child,
            link,
            has_ended: false,
            grants,
            decodes: Decodes::new(id),
            input: None,
            ping: None,
            meter: None,
            script: None,
            is_ticking: false,
            frames,
            navigation: None,
        })
    }

    pub(super) fn children(&self) -> impl Iterator<Item = &Child> {
        [&self.child].into_iter().chain(self.decodes.children())
    }

    pub(super) fn handle(&mut self, part: PageKey, io: &mut Io) -> Outcome {
        match part {
            PageKey::Link => self.receive(io),
            PageKey::Exit => Ok(self.exit_report(io)),
            PageKey::Input => answered(&mut self.input, Update::InputTaken),
            PageKey::Ping => {
                self.meter = None;
                answered(&mut self.ping, Update::Pong)
            }
            PageKey::Frame => Ok(self
                .frames
                .take()
                .map(|frame| frame.map_or_else(Update::Failed, Update::Composed))),
            PageKey::ScrollPaused => {
                self.frames.rest(self.grants.scene(), io);
                Ok(None)
            }
            PageKey::Granting => self.grants.receive(&mut self.decodes, io).map(|()| None),
            PageKey::LocalLoad => self.grants.serve_local_load().map(|()| None),
            PageKey::Decoder => {
                self.decodes.advance(io);
                Ok(None)
            }
            PageKey::Tick => self.tick(io),
        }
    }

    /// Sets the next tick, for as long as a ping is unanswered, a script runs or a decoder runs.
    pub(super) fn keep_ticking(&mut self, io: &mut Io) {
        let is_owed = self.meter.is_some()
            || self.script.is_some()
            || self.decodes.children().next().is_some();
        if is_owed && !std::mem::replace(&mut self.is_ticking, true) {
            io.set.set_timer(Key::Page(self.id, PageKey::Tick), TICK);
        }
    }

    fn tick(&mut self, io: &mut Io) -> Outcome {
        self.is_ticking = false;
        self.keep_ticking(io);
        self.decodes.tick(io);
        if let Some(ScriptDeadline { at, has_passed }) = &mut self.script {
            *has_passed = self.child.processor_time().is_some_and(|used| used > *at);
            if *has_passed {
                return self.receive(io);
            }
        }
        let overdue = self.meter.as_mut().and_then(|meter| meter.tick(&self.child));
        Ok(overdue.map(|_| Update::Crashed(Error::Hung(io.bounds.hang))))
    }

    pub(super) fn input(&mut self, input: Input, io: &mut Io) -> Outcome {
        if matches!(input, Input::Scroll(_)) {
            self.frames.note_scroll(io);
        }
        self.input = self.watch(PageKey::Input, self.link.input(input), io);
        Ok(None)
    }

    pub(super) fn ping(&mut self, io: &mut Io) -> Outcome {
        self.ping = self.watch(PageKey::Ping, ipc_core::ping(&self.link), io);
        self.meter = Some(Meter::start(&self.child, io.bounds.hang, io.bounds.hang));
        self.keep_ticking(io);
        Ok(None)
    }

    pub(super) fn stop(&self) -> Outcome {
        Ok(self.link.stop().map(|()| None)?)
    }

    pub(super) fn stay(&mut self) -> Outcome {
        self.navigation.take().map(|reply| reply.send(())).transpose()?;
        Ok(None)
    }

    pub(super) fn compose(&mut self, size: Size, io: &mut Io) -> Outcome {
        let scene =
            self.grants.scene().ok_or(Error::Misbehaved("renderer", "a frame with no scene"))?;
        self.frames.ask(scene, size, io);
        Ok(None)
    }

    /// Decides whether an error is the renderer's fault. If a link closed, its exit will say why.
    pub(super) fn blame(&mut self, error: Error) -> Option<Update> {
        use ipc_core::Error::{Closed, CutShort, Dropped, Mismatch, Stalled, Violation};
        match error {
            Error::Link(Closed | CutShort | Dropped) => {
                self.child.kill_after(EXIT_GRACE);
                None
            }
            Error::Link(Violation(_) | Mismatch(_) | Stalled(_)) | Error::Misbehaved(..) => {
                Some(Update::Crashed(error))
            }
            _ => Some(Update::Failed(error)),
        }
    }

    fn watch(&self, part: PageKey, call: Pending<()>, io: &Io) -> Option<Pending<()>> {
        io.set.watch(Key::Page(self.id, part), &call);
        Some(call)
    }

    fn receive(&mut self, io: &mut Io) -> Outcome {
        Ok(match self.link.inbox().try_recv() {
            _ if self.has_ended => None,
            Ok(Some(WhileShowing::Painted(page))) => Some(Update::Painted(page)),
            Ok(Some(WhileShowing::Printed(printout))) => Some(Update::Printed(printout)),
            Ok(Some(WhileShowing::Report(report))) => Some(Update::Report(report)),
            Ok(Some(WhileShowing::OpenWindow(url))) => Some(Update::OpenWindow(url)),
            Ok(Some(WhileShowing::Navigate(navigation, reply))) => {
                self.navigation = Some(reply);
                Some(Update::Navigate(navigation))
            }
            Ok(Some(WhileShowing::ScriptDeadline(left))) => {
                let at = left.and_then(|left| self.child.processor_time()?.checked_add(left));
                self.script = at.map(|at| ScriptDeadline { at, has_passed: false });
                self.keep_ticking(io);
                None
            }
            Ok(Some(WhileShowing::Failed(refusal, _))) => {
                self.has_ended = true;
                Some(Update::Failed(match refusal {
                    Refusal::Document(reason) => Error::Document(reason),
                    Refusal::Selector(selector) => Error::Selector(selector),
                }))
            }
            Ok(None) => {
                self.script.as_ref().filter(|it| it.has_passed).map(|_| Update::ScriptStuck)
            }
            Err(error) => {
                self.has_ended = true;
                self.blame(error.into()).or_else(|| self.exit_report(io))
            }
        })
    }

    /// Reports the renderer's exit, but only once its link has ended, so that its last messages are
    /// handled first.
    fn exit_report(&self, io: &Io) -> Option<Update> {
        let exit = self.child.try_wait().filter(|_| self.has_ended)?;
        Some(match Error::from_exit(&self.child, exit, io.bounds.memory) {
            error @ Error::OutOfMemory(_) => Update::Failed(error),
            error => Update::Crashed(error),
        })
    }
}

fn answered(call: &mut Option<Pending<()>>, update: Update) -> Outcome {
    let answer = call.take().map(Pending::try_wait).transpose().map_err(ipc_core::Error::from)?;
    Ok(answer.map(|()| update))
}

impl Io {
    /// Puts a renderer's or a decoder's link in the set, with bounded queues.
    pub(super) fn listen(&mut self, key: Key, link: &impl Endpoint) -> std::io::Result<()> {
        let limits = Limits::default().messages(self.bounds.queue).stall(UNREAD_TIMEOUT);
        link.set_limits(limits.unread_descriptors(Granting::UNREAD));
        self.set.insert(key, link)
    }
}
