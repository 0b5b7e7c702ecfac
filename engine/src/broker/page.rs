//! The broker's links to one renderer and its scene. It turns what comes on them into updates.

use contracts::rendering::broker::{InShowing, Showing};
use contracts::{Document, Input, Size, granting, rendering};
use ipc_core::process::Child;
use ipc_core::{Endpoint, Limits, Pending, Reply, WaitError};

use super::frames::Frames;
use super::grants::{DocumentSource, Grants};
use super::planner::{DocumentId, Update};
use super::{Io, Key};
use crate::Error;
use crate::error::EXIT_GRACE;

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
    DecoderEnded,
}

type Outcome = Result<Option<Update>, Error>;

pub(super) struct Page {
    id: DocumentId,
    child: Child,
    /// `None` once it has ended.
    link: Option<Showing>,
    pub grants: Grants,
    input: Option<Pending<()>>,
    ping: Option<Pending<()>>,
    frames: Frames,
    navigation: Option<Reply<()>>,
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
        let (ours, theirs) = ipc_core::link::<granting::Broker>()?;
        let granting = ours.open()?;
        io.listen(Key::Page(id, PageKey::Link), &blank)?;
        io.listen(Key::Page(id, PageKey::Granting), &granting)?;
        io.set.watch(Key::Page(id, PageKey::Exit), &child);
        let (link, grants) =
            (Some(blank.load(document, theirs)?), Grants::new(id, granting, source));
        Ok(Self {
            id,
            child,
            link,
            grants,
            input: None,
            ping: None,
            frames: Frames::new(id),
            navigation: None,
        })
    }

    pub(super) fn children(&self) -> impl Iterator<Item = &Child> {
        [&self.child].into_iter().chain(self.grants.decoders())
    }

    pub(super) fn handle(&mut self, part: PageKey, io: &mut Io) -> Outcome {
        match part {
            PageKey::Link => self.receive(),
            PageKey::Exit => Ok(self.exit_report()),
            PageKey::Input => answered(&mut self.input, Update::InputTaken),
            PageKey::Ping => answered(&mut self.ping, Update::Pong),
            PageKey::Frame => Ok(self
                .frames
                .take()
                .map(|frame| frame.map_or_else(Update::Failed, Update::Composed))),
            PageKey::ScrollPaused => {
                self.frames.rest(self.grants.scene(), io);
                Ok(None)
            }
            PageKey::Granting => self.grants.receive(io).map(|()| None),
            PageKey::LocalLoad => self.grants.serve_local_load().map(|()| None),
            PageKey::DecoderEnded => self.grants.start_decoders(io).map(|()| None),
        }
    }

    pub(super) fn input(&mut self, input: Input, io: &mut Io) -> Outcome {
        if matches!(input, Input::Scroll(_)) {
            self.frames.note_scroll(io);
        }
        self.input = self.call(PageKey::Input, |link| link.input(input), io);
        Ok(None)
    }

    pub(super) fn ping(&mut self, io: &mut Io) -> Outcome {
        self.ping = self.call(PageKey::Ping, ipc_core::ping, io);
        Ok(None)
    }

    pub(super) fn stop(&self) -> Outcome {
        self.link.iter().try_for_each(Showing::stop)?;
        Ok(None)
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
        use ipc_core::Error::{Closed, Dropped, Mismatch, Stalled, Violation};
        match error {
            Error::Link(Closed | Dropped) => {
                self.child.kill_after(EXIT_GRACE);
                None
            }
            Error::Link(Violation(_) | Mismatch(_) | Stalled(_)) | Error::Misbehaved(..) => {
                Some(Update::Crashed(error))
            }
            _ => Some(Update::Failed(error)),
        }
    }

    fn call(
        &self,
        part: PageKey,
        call: impl FnOnce(&Showing) -> Pending<()>,
        io: &Io,
    ) -> Option<Pending<()>> {
        self.link.as_ref().map(call).inspect(|call| io.set.watch(Key::Page(self.id, part), call))
    }

    fn receive(&mut self) -> Outcome {
        let Some(link) = self.link.take() else { return Ok(None) };
        let (update, link) = match link.try_recv() {
            Ok(InShowing::Painted(page, link)) => (Some(Update::Painted(page)), link),
            Ok(InShowing::Report(report, link)) => (Some(Update::Report(report)), link),
            Ok(InShowing::OpenWindow(url, link)) => (Some(Update::OpenWindow(url)), link),
            Ok(InShowing::Navigate(navigation, reply, link)) => {
                self.navigation = Some(reply);
                (Some(Update::Navigate(navigation)), link)
            }
            Ok(InShowing::Failed(reason, _)) => {
                return Ok(Some(Update::Failed(Error::Document(reason))));
            }
            Err(WaitError::TimedOut(link)) => (None, link),
            Err(WaitError::Failed(error)) => {
                return Ok(self.blame(error.into()).or_else(|| self.exit_report()));
            }
        };
        self.link = Some(link);
        Ok(update)
    }

    /// A renderer's last messages come before the news of its death.
    fn exit_report(&self) -> Option<Update> {
        let exit = self.child.try_wait().filter(|_| self.link.is_none())?;
        Some(Update::Crashed(Error::Crashed(self.child.name(), exit)))
    }
}

fn answered(call: &mut Option<Pending<()>>, update: Update) -> Outcome {
    let answer = call.take().map(Pending::try_wait).transpose().map_err(ipc_core::Error::from)?;
    Ok(answer.map(|()| update))
}

impl Io {
    /// Puts a renderer's link in the set, with bounded queues.
    pub(super) fn listen(&mut self, key: Key, link: &impl Endpoint) -> std::io::Result<()> {
        link.set_limits(Limits::default().messages(self.bounds.queue).stall(self.bounds.hang));
        self.set.insert(key, link)
    }
}
