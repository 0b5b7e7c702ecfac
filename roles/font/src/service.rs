//! Serves the broker and every renderer from one thread. Only the broker's link can end it.

use std::collections::HashMap;
use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;

use contracts::font_control::font::InServing;
use contracts::fonts::server::InOpen;
use contracts::{Face, FontFile, Fonts, font_control, fonts};
use ipc_core::capability::SealedBytes;
use ipc_core::process::Outcome;
use ipc_core::{Error, LinkSet, Unconnected};

use crate::catalogue::{Catalogue, Found};

#[derive(Clone, Copy)]
enum Peer {
    Broker,
    Renderer(u64),
}

/// The role's function, for the fonts beneath these directories.
pub fn serve(mut broker: font_control::Font, directories: &[&str]) -> Outcome {
    let mut catalogue = Catalogue::new(directories);
    let mut links = LinkSet::new()?;
    links.insert(Peer::Broker, &broker)?;
    let mut clients = HashMap::<u64, Client>::new();
    let mut served = 0;
    loop {
        match links.wait()? {
            Peer::Broker => match broker.try_recv()? {
                Some(InServing::Admit(link)) => {
                    served += 1;
                    match Client::new(link, Peer::Renderer(served), &mut links) {
                        Ok(client) => drop(clients.insert(served, client)),
                        Err(error) => log_dropped(&error),
                    }
                }
                Some(InServing::Ping(reply)) => reply.send(())?,
                None => {}
            },
            // A renderer that died or broke the protocol is dropped.
            Peer::Renderer(id) => {
                if let Some(client) = clients.get_mut(&id)
                    && let Err(error) = client.serve(&mut catalogue)
                {
                    log_dropped(&error);
                    clients.remove(&id);
                }
            }
        }
    }
}

/// A renderer that has merely gone is no error.
fn log_dropped(error: &Error) {
    if !matches!(error, Error::Closed) {
        tracing::warn!(%error, "dropped a renderer");
    }
}

struct Client {
    link: fonts::Server,
    /// The files that it has been told of and their lengths, by the number that it knows them by.
    files: Vec<(PathBuf, u32)>,
    /// Bytes that it may still be sent.
    budget: u32,
}

impl Client {
    fn new(
        link: Unconnected<fonts::Server>,
        key: Peer,
        links: &mut LinkSet<Peer>,
    ) -> ipc_core::Result<Self> {
        let link = link.open()?;
        links.insert(key, &link)?;
        Ok(Self { link, files: Vec::new(), budget: Fonts::BUDGET })
    }

    fn serve(&mut self, catalogue: &mut Catalogue) -> ipc_core::Result<()> {
        match self.link.try_recv()? {
            Some(InOpen::Find { family, style, reply }) => {
                reply.send(catalogue.find(&family, style).map(|found| self.offer(found)))
            }
            Some(InOpen::FallBack { character, language, style, reply }) => {
                let found = catalogue.fall_back(character, &language, style);
                reply.send(found.map(|found| self.offer(found)))
            }
            Some(InOpen::Read { file, offset, reply }) => reply.send(self.read(file, offset)),
            None => Ok(()),
        }
    }

    fn offer(&mut self, Found { family, path, length, index, metrics }: Found) -> Face {
        let file = (path, length);
        let number = self.files.iter().position(|known| *known == file).unwrap_or_else(|| {
            self.files.push(file);
            self.files.len() - 1
        });
        Face { family, file: FontFile { number: number as u32, length }, index, metrics }
    }

    fn read(&mut self, number: u32, offset: u32) -> Option<SealedBytes> {
        let (path, length) = self.files.get(number as usize)?;
        let length = length.checked_sub(offset)?.min(Fonts::PIECE);
        if length > self.budget {
            tracing::debug!(budget = Fonts::BUDGET, "refused a read over a renderer's budget");
            return None;
        }
        self.budget -= length;
        let file = File::open(path).ok()?;
        SealedBytes::build(length as usize, |piece| file.read_exact_at(piece, offset.into())).ok()
    }
}
