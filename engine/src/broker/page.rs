//! The broker's links to one renderer and its scene. It turns what comes on them into news.

use contracts::rendering::broker::{InShowing, Showing};
use contracts::{Document, Input, Size, granting, rendering};
use ipc_core::capability::SealedBytes;
use ipc_core::process::Child;
use ipc_core::{Endpoint, Limits, Pending, Reply, WaitError};

use super::core::{DocumentId, News};
use super::grants::{Grants, Provider};
use super::{Io, Key};
use crate::error::LAST_WORDS;
use crate::{Error, Picture};

/// What about a page wants attention.
#[derive(Clone, Copy)]
pub(super) enum Part {
    Link,
    Exit,
    Input,
    Ping,
    Frame,
    Granting,
    LocalLoad,
    DecoderEnded,
}

type Outcome = Result<Option<News>, Error>;

pub(super) struct Page {
    id: DocumentId,
    child: Child,
    /// `None` once it has ended.
    link: Option<Showing>,
    pub grants: Grants,
    input: Option<Pending<()>>,
    ping: Option<Pending<()>>,
    frame: Option<(Size, Pending<SealedBytes>)>,
    navigation: Option<Reply<()>>,
}

impl Page {
    pub(super) fn open(
        id: DocumentId,
        child: Child,
        blank: rendering::Broker,
        document: Document,
        provider: Provider,
        io: &mut Io,
    ) -> Result<Self, Error> {
        let (ours, theirs) = ipc_core::link::<granting::Broker>()?;
        let granting = ours.open()?;
        io.listen(Key::Page(id, Part::Link), &blank)?;
        io.listen(Key::Page(id, Part::Granting), &granting)?;
        io.set.watch(Key::Page(id, Part::Exit), &child);
        let (link, grants) =
            (Some(blank.load(document, theirs)?), Grants::new(id, granting, provider));
        Ok(Self { id, child, link, grants, input: None, ping: None, frame: None, navigation: None })
    }

    pub(super) fn children(&self) -> impl Iterator<Item = &Child> {
        [&self.child].into_iter().chain(self.grants.decoders())
    }

    pub(super) fn attend(&mut self, part: Part, io: &mut Io) -> Outcome {
        match part {
            Part::Link => self.receive(),
            Part::Exit => Ok(self.obituary()),
            Part::Input => answered(&mut self.input, News::InputTaken),
            Part::Ping => answered(&mut self.ping, News::Pong),
            Part::Frame => Ok(self.frame.take().map(|(size, frame)| match frame.try_wait() {
                Ok(pixels) => Picture::map(size, pixels)
                    .map_or_else(News::Failed, |it| News::Composed(Some(it))),
                Err(WaitError::Failed(ipc_core::Error::Dropped)) => {
                    News::Failed(Error::Misbehaved("gpu", "no frame"))
                }
                Err(_) => News::Composed(None),
            })),
            Part::Granting => self.grants.receive(io).map(|()| None),
            Part::LocalLoad => self.grants.serve_local_load().map(|()| None),
            Part::DecoderEnded => self.grants.start_decoders(io).map(|()| None),
        }
    }

    pub(super) fn input(&mut self, input: Input, io: &mut Io) -> Outcome {
        self.input = self.call(Part::Input, |link| link.input(input), io);
        Ok(None)
    }

    pub(super) fn ping(&mut self, io: &mut Io) -> Outcome {
        self.ping = self.call(Part::Ping, Showing::ping, io);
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
        let frame = scene.compose(size);
        io.set.watch(Key::Page(self.id, Part::Frame), &frame);
        self.frame = Some((size, frame));
        Ok(None)
    }

    /// Decides whether an error is the renderer's fault. If a link closed, its exit will say why.
    pub(super) fn blame(&mut self, error: Error) -> Option<News> {
        use ipc_core::Error::{Closed, Dropped, Mismatch, Stalled, Violation};
        match error {
            Error::Link(Closed | Dropped) => {
                self.child.kill_after(LAST_WORDS);
                None
            }
            Error::Link(Violation(_) | Mismatch(_) | Stalled(_)) | Error::Misbehaved(..) => {
                Some(News::Crashed(error))
            }
            _ => Some(News::Failed(error)),
        }
    }

    fn call(
        &self,
        part: Part,
        call: impl FnOnce(&Showing) -> Pending<()>,
        io: &Io,
    ) -> Option<Pending<()>> {
        self.link.as_ref().map(call).inspect(|call| io.set.watch(Key::Page(self.id, part), call))
    }

    fn receive(&mut self) -> Outcome {
        let Some(link) = self.link.take() else { return Ok(None) };
        let (news, link) = match link.try_recv() {
            Ok(InShowing::Painted(page, link)) => (Some(News::Painted(page)), link),
            Ok(InShowing::Report(report, link)) => (Some(News::Report(report)), link),
            Ok(InShowing::OpenWindow(url, link)) => (Some(News::OpenWindow(url)), link),
            Ok(InShowing::Navigate(navigation, reply, link)) => {
                self.navigation = Some(reply);
                (Some(News::Navigate(navigation)), link)
            }
            Ok(InShowing::Failed(reason, _)) => {
                return Ok(Some(News::Failed(Error::Document(reason))));
            }
            Err(WaitError::TimedOut(link)) => (None, link),
            Err(WaitError::Failed(error)) => {
                return Ok(self.blame(error.into()).or_else(|| self.obituary()));
            }
        };
        self.link = Some(link);
        Ok(news)
    }

    /// A renderer's last messages come before the news of its death.
    fn obituary(&self) -> Option<News> {
        let exit = self.child.try_wait().filter(|_| self.link.is_none())?;
        Some(News::Crashed(Error::Crashed(self.child.name(), exit)))
    }
}

fn answered(call: &mut Option<Pending<()>>, news: News) -> Outcome {
    let answer = call.take().map(Pending::try_wait).transpose().map_err(ipc_core::Error::from)?;
    Ok(answer.map(|()| news))
}

impl Io {
    /// Puts a renderer's link in the set, with bounded queues.
    pub(super) fn listen(&mut self, key: Key, link: &impl Endpoint) -> std::io::Result<()> {
        link.set_limits(Limits::default().messages(self.bounds.queue).stall(self.bounds.hang));
        self.set.insert(key, link)
    }
}
