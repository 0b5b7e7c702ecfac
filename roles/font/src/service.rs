//! Serves the broker and every renderer from one thread. Only the broker's link can end it.

use std::fs::File;
use std::path::PathBuf;

use contracts::font_control::font::InServing;
use contracts::{
    Face, Family, FontFile, FontStyle, Fonts, font_control, fonts, link_limits, service_links,
};
use ipc_core::capability::{FileAt, SealedBytes};
use ipc_core::process::Outcome;
use ipc_core::{Client, Clients, Endpoint};

use crate::catalogue::{Catalogue, Found};

/// The role's function, for the fonts beneath these directories.
pub fn serve(mut broker: font_control::Font, directories: &[&str]) -> Outcome {
    let mut catalogue = Catalogue::new(directories);
    let mut links = service_links(None, &broker)?;
    let mut renderers = Clients::<fonts::Server, Renderer>::new();
    loop {
        if let Some(id) = links.wait()? {
            renderers.serve(id, |Client { state: renderer, .. }, call| {
                call.answer_with(&mut Asked { catalogue: &mut catalogue, renderer })
            });
        } else if let Some(InServing::Admit(link)) = broker.try_recv()? {
            let renderer = Renderer { files: Vec::new(), budget: Fonts::BUDGET };
            let link = link.open()?;
            // An honest renderer has one call in flight.
            link.set_limits(link_limits().unread_descriptors(1));
            renderers.admit(&mut links, Some, link, renderer)?;
        }
    }
}

struct Renderer {
    /// The path and length of each file that this renderer was offered, indexed by file number.
    files: Vec<(PathBuf, u32)>,
    /// Bytes that it may still be sent.
    budget: u32,
}

/// Answers one renderer's requests from the catalogue.
struct Asked<'a> {
    catalogue: &'a mut Catalogue,
    renderer: &'a mut Renderer,
}

impl fonts::server::Handler for Asked<'_> {
    fn find(&mut self, family: Family, style: FontStyle) -> Option<Face> {
        Some(self.renderer.offer(self.catalogue.find(&family, style)?))
    }

    fn fall_back(&mut self, character: char, language: String, style: FontStyle) -> Option<Face> {
        Some(self.renderer.offer(self.catalogue.fall_back(character, &language, style)?))
    }

    fn read(&mut self, file: u32, offset: u32) -> Option<SealedBytes> {
        self.renderer.read(file, offset)
    }
}

impl Renderer {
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
