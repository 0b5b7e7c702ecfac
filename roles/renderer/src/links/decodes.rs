//! Sends each image to a decoder of its own, and checks what comes back. A decoder is as hostile
//! as the image that it read. `T` is what the caller knows an image by.

use std::collections::{HashMap, VecDeque};
use std::error::Error;

use contracts::decoding::renderer::{InWorking, Working};
use contracts::{Image, Size, decoding};
use ipc_core::capability::{BytesView, SealedBytes};
use ipc_core::{Pending, Unconnected, WaitError};

use super::{Hub, Key};

/// Decoders that are asked for or at work. The broker gives a tab no more.
const MAX_DECODERS: usize = 8;

/// An image to decode.
pub(crate) struct Job {
    pub(crate) bytes: Vec<u8>,
    /// What an SVG has to cover.
    pub(crate) size: Option<Size>,
}

/// An image whose pixels are as many as its size says.
pub(crate) struct Decoded {
    /// In CSS pixels, neither of them zero.
    pub(crate) natural: (u32, u32),
    pub(crate) size: Size,
    pub(crate) pixels: BytesView,
}

type Broken = Box<dyn Error>;

enum Stage {
    Asked(Pending<Unconnected<decoding::Renderer>>, Job),
    Working(Working),
    Done(Decoded),
}

pub(crate) struct Decodes<T> {
    queued: VecDeque<(T, Job)>,
    active: HashMap<u64, (T, Stage)>,
    done: VecDeque<(T, Result<Decoded, String>)>,
    last_id: u64,
}

impl<T> Default for Decodes<T> {
    fn default() -> Self {
        let (queued, active, done) = Default::default();
        Self { queued, active, done, last_id: 0 }
    }
}

impl<T> Decodes<T> {
    pub(crate) fn start(&mut self, image: T, job: Job, hub: &Hub) {
        self.queued.push_back((image, job));
        self.ask(hub);
    }

    fn ask(&mut self, hub: &Hub) {
        if self.active.len() < MAX_DECODERS
            && let Some((image, job)) = self.queued.pop_front()
        {
            let call = hub.grants.decoder();
            self.last_id += 1;
            hub.set.watch(Key::Decode(self.last_id), &call);
            self.active.insert(self.last_id, (image, Stage::Asked(call, job)));
        }
    }

    pub(crate) fn advance(&mut self, id: u64, hub: &mut Hub) {
        let Some((image, stage)) = self.active.remove(&id) else { return };
        match stage.advance(Key::Decode(id), hub) {
            Ok(Stage::Done(decoded)) => self.done.push_back((image, Ok(decoded))),
            Ok(stage) => drop(self.active.insert(id, (image, stage))),
            Err(reason) => self.done.push_back((image, Err(reason.to_string()))),
        }
        self.ask(hub);
    }

    pub(crate) fn next_done(&mut self) -> Option<(T, Result<Decoded, String>)> {
        self.done.pop_front()
    }

    pub(crate) fn is_busy(&self) -> bool {
        !self.active.is_empty()
    }
}

impl Stage {
    fn advance(self, key: Key, hub: &mut Hub) -> Result<Self, Broken> {
        match self {
            Self::Asked(call, job) => match call.try_wait() {
                Ok(end) => {
                    let decoder = end.open()?;
                    hub.set.insert(key, &decoder)?;
                    Ok(Self::Working(decoder.decode(SealedBytes::new(&job.bytes), job.size)?))
                }
                Err(WaitError::TimedOut(call)) => Ok(Self::Asked(call, job)),
                Err(WaitError::Failed(_)) => Err("no decoder was granted".into()),
            },
            Self::Working(decoder) => match decoder.try_recv() {
                Ok(InWorking::Decoded(image, _)) => check(image).map(Self::Done),
                Ok(InWorking::Broken(reason, _)) => Err(reason.as_raw().into()),
                Err(WaitError::TimedOut(decoder)) => Ok(Self::Working(decoder)),
                Err(WaitError::Failed(ipc_core::Error::Closed)) => {
                    Err("its decoder crashed or ran out of time".into())
                }
                Err(WaitError::Failed(error)) => Err(error.into()),
            },
            done @ Self::Done(_) => Ok(done),
        }
    }
}

fn check(Image { natural, size, pixels }: Image) -> Result<Decoded, Broken> {
    if pixels.len() != size.bytes() || natural.0 == 0 || natural.1 == 0 {
        return Err("its decoder gave pixels that do not match their size".into());
    }
    Ok(Decoded { natural, size, pixels: pixels.map()? })
}
