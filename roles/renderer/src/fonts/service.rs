//! The link to the font service. Layout cannot go on without its answers, so calls here block.
//!
//! A service that is refused, hung or too often dead has no fonts, for the rest of the page's life.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use contracts::{Face, FontFile, Granting, fonts, granting};
use ipc_core::capability::BytesView;
use ipc_core::{Error, Pending, WaitError};
use parley::fontique::Blob;

/// How long one answer may take. The first may have to wait for a disk.
const PATIENCE: Duration = Duration::from_secs(3);

/// Questions in a page's life, so that a list of made-up names cannot hold its layout up.
const MAX_QUESTIONS: u32 = 4096;

pub(super) struct Service {
    grants: granting::renderer::OpenSender,
    link: Option<Link>,
    links_left: u8,
    questions_left: u32,
}

struct Link {
    client: fonts::Client,
    /// `None` for a file that was refused.
    files: HashMap<FontFile, Option<Blob<u8>>>,
}

/// Why there is no answer.
enum NoAnswer {
    Dead,
    Hopeless,
}

impl Service {
    pub(super) fn new(grants: &granting::Renderer) -> Self {
        Self {
            grants: grants.sender(),
            link: None,
            links_left: Granting::PER_KIND,
            questions_left: MAX_QUESTIONS,
        }
    }

    /// Gives the face that answers a question, and its file's data unless `is_known` has it.
    pub(super) fn ask(
        &mut self,
        question: impl Fn(&fonts::Client) -> Pending<Option<Face>>,
        mut is_known: impl FnMut(&Face) -> bool,
    ) -> Option<(Face, Option<Blob<u8>>)> {
        loop {
            self.questions_left = self.questions_left.checked_sub(1)?;
            let answer = self.link().and_then(|link| {
                let Some(face) = wait(question(&link.client))? else { return Ok(None) };
                if is_known(&face) {
                    return Ok(Some((face, None)));
                }
                Ok(link.data(face.file)?.map(|data| (face, Some(data))))
            });
            match answer {
                Ok(answer) => return answer,
                Err(NoAnswer::Dead) => self.link = None,
                Err(NoAnswer::Hopeless) => (self.link, self.questions_left) = (None, 0),
            }
        }
    }

    fn link(&mut self) -> Result<&mut Link, NoAnswer> {
        let link = match self.link.take() {
            Some(link) => link,
            None => {
                self.links_left = self.links_left.checked_sub(1).ok_or(NoAnswer::Hopeless)?;
                let end = wait(self.grants.fonts()).map_err(|_| NoAnswer::Hopeless)?;
                Link { client: end.open().map_err(|_| NoAnswer::Dead)?, files: HashMap::new() }
            }
        };
        Ok(self.link.insert(link))
    }
}

impl Link {
    fn data(&mut self, file: FontFile) -> Result<Option<Blob<u8>>, NoAnswer> {
        if let Some(data) = self.files.get(&file) {
            return Ok(data.clone());
        }
        let data = self.read(file)?;
        self.files.insert(file, data.clone());
        Ok(data)
    }

    /// A file of one piece is read in place.
    fn read(&self, file: FontFile) -> Result<Option<Blob<u8>>, NoAnswer> {
        let length = file.length.min(FontFile::MAX_LENGTH) as usize;
        let mut bytes = Vec::new();
        while bytes.len() < length {
            let Some(piece) = self.piece(file, bytes.len())? else { return Ok(None) };
            if piece.len() == length {
                return Ok(Some(Blob::new(Arc::new(piece))));
            }
            bytes.reserve_exact(length - bytes.len());
            bytes.extend_from_slice(&piece);
        }
        Ok(Some(bytes.into()))
    }

    fn piece(&self, file: FontFile, offset: usize) -> Result<Option<BytesView>, NoAnswer> {
        let piece = wait(self.client.read(file.number, offset as u32))?;
        Ok(piece.filter(|piece| !piece.is_empty()).and_then(|piece| piece.map().ok()))
    }
}

fn wait<T>(call: Pending<T>) -> Result<T, NoAnswer> {
    call.wait_timeout(PATIENCE).map_err(|error| match error {
        WaitError::Failed(Error::Closed | Error::Io(_)) => NoAnswer::Dead,
        _ => NoAnswer::Hopeless,
    })
}
