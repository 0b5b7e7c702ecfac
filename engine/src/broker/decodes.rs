//! Gets one page's images decoded, each by a fresh decoder. The broker maps none of their bytes.
//!
//! A renderer has no link to a decoder. A busy decoder does not read its link, so any descriptors
//! that a renderer sent to it would stay in flight, and count against the kernel's limit.

use std::collections::VecDeque;

use contracts::decoding::broker::{WhileWorking, Working};
use contracts::{Encoded, Image, decoding};
use ipc_core::process::Child;
use ipc_core::{Reply, Untrusted};

use super::page::PageKey;
use super::planner::DocumentId;
use super::{Broker, Io, Key};
use crate::Error;
use crate::error::EXIT_GRACE;
use crate::meter::{Meter, Overdue};
use crate::services::ServiceKind;

type Answer = Reply<Result<Image, Untrusted>>;

pub(super) struct Decodes {
    id: DocumentId,
    /// Images that wait for a decoder. `Granting`'s `max_calls` bounds this queue.
    waiting: VecDeque<(Encoded, Answer)>,
    /// Decoders that a worker is forking.
    forking: usize,
    /// Each counts towards `Bounds::decoders` until its process has exited.
    running: Vec<Decoder>,
}

struct Decoder {
    child: Child,
    meter: Meter,
    link: Working,
    /// `None` once the renderer has been answered.
    answer: Option<Answer>,
}

impl Decodes {
    pub(super) fn new(id: DocumentId) -> Self {
        Self { id, waiting: VecDeque::new(), forking: 0, running: Vec::new() }
    }

    pub(super) fn children(&self) -> impl Iterator<Item = &Child> {
        self.running.iter().map(|decoder| &decoder.child)
    }

    pub(super) fn ask(&mut self, image: Encoded, answer: Answer, io: &mut Io) {
        self.waiting.push_back((image, answer));
        self.advance(io);
    }

    /// Forwards the decoders' results to the renderer, and forks decoders for waiting images, up to
    /// `Bounds::decoders`.
    pub(super) fn advance(&mut self, io: &mut Io) {
        self.running.retain_mut(|decoder| decoder.advance(io));
        while self.running.len() + self.forking < io.bounds.decoders.max(1)
            && let Some((image, answer)) = self.waiting.pop_front()
        {
            if answer.is_cancelled() {
                continue;
            }
            let id = self.id;
            self.forking += 1;
            io.workers.run(
                ServiceKind::Zygote,
                |services| services.fork(|zygote| zygote.spawn(&decoder::ROLE)),
                move |broker, forked| broker.add_decoder(id, forked, image, answer),
            );
        }
    }

    /// Kills the decoders that are overdue, or whose images are no longer wanted.
    pub(super) fn tick(&mut self, io: &mut Io) {
        self.advance(io);
        for decoder in &mut self.running {
            let Some(answer) = &decoder.answer else { continue };
            let reason = match decoder.meter.tick(&decoder.child) {
                Some(Overdue::Exhausted) => {
                    format!(
                        "its decoder ran out of time, after {:?} of processor time",
                        io.bounds.decode_time
                    )
                }
                Some(Overdue::Stalled) => format!("its decoder hung for {:?}", io.bounds.hang),
                None if answer.is_cancelled() => String::new(),
                None => continue,
            };
            decoder.child.kill();
            decoder.give(Err(reason.into()));
        }
    }
}

impl Decoder {
    /// Forwards the decoder's result if it has one, and returns whether its process is still
    /// running.
    fn advance(&mut self, io: &Io) -> bool {
        // Check for the exit first and read the link second, so that a last message is not missed.
        let exit = self.child.try_wait();
        match self.link.inbox().try_recv() {
            _ if self.answer.is_none() => {}
            Ok(Some(WhileWorking::Decoded(image, _))) => self.give(Ok(image)),
            Ok(Some(WhileWorking::Broken(reason, _))) => self.give(Err(reason)),
            Ok(None) | Err(ipc_core::Error::Closed | ipc_core::Error::CutShort) => {}
            Err(error) => {
                self.child.kill();
                self.give(Err(error.to_string().into()));
            }
        }
        let Some(exit) = exit else { return true };
        if self.answer.is_some() {
            let error = Error::from_exit(&self.child, exit, io.bounds.memory);
            self.give(Err(error.without_advice().into()));
        }
        false
    }

    fn give(&mut self, outcome: Result<Image, Untrusted>) {
        if let Some(answer) = self.answer.take() {
            self.child.kill_after(EXIT_GRACE);
            // If the renderer's link has failed, the next read of that link reports it.
            let _ = answer.send(outcome);
        }
    }
}

impl Broker {
    fn add_decoder(
        &mut self,
        id: DocumentId,
        forked: Result<(Child, decoding::Broker), Error>,
        image: Encoded,
        answer: Answer,
    ) {
        let (Some(page), io) = (self.pages.get_mut(&id), &mut self.io) else {
            return forked.map_or((), |(orphan, _)| self.kill_child(orphan));
        };
        let key = Key::Page(id, PageKey::Decoder);
        let started = forked.and_then(|(child, link)| {
            io.listen(key, &link)?;
            io.set.watch(key, &child);
            Ok((link.decode(image)?, child))
        });
        page.decodes.forking -= 1;
        match started {
            Ok((link, child)) => {
                let meter = Meter::start(&child, io.bounds.decode_time, io.bounds.hang);
                page.decodes.running.push(Decoder { child, meter, link, answer: Some(answer) });
                page.keep_ticking(io);
            }
            Err(error) => {
                drop(answer.send(Err(format!("its decoder could not start: {error}").into())))
            }
        }
        page.decodes.advance(io);
    }
}
