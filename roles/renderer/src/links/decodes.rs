//! Has the broker get each image decoded, and checks what comes back. A decoder is as hostile as the
//! image that it read. `T` is what the caller knows an image by.

use std::collections::{HashMap, VecDeque};
use std::rc::Rc;

use contracts::{Drawing, Encoded, Granting, Image, Scale, Sides, Size, Svg};
use ipc_core::capability::{BytesView, SealedBytes};
use ipc_core::{Pending, TryError, Untrusted};

use super::{Hub, Key};
use crate::fonts::Lettering;

/// An image to decode. The rest is for an SVG, as in [`Drawing`].
#[derive(Clone, Default)]
pub(crate) struct Job {
    pub(crate) bytes: Rc<Vec<u8>>,
    pub(crate) viewport: Option<Size>,
    pub(crate) scale: Scale,
    pub(crate) print_scale: Option<Scale>,
    pub(crate) lettering: Option<Rc<Lettering>>,
}

impl Job {
    pub(crate) fn new(bytes: Vec<u8>, print_scale: Option<Scale>) -> Self {
        Self { bytes: bytes.into(), print_scale, ..Self::default() }
    }

    /// Each copy takes a descriptor and shared memory, so it is made only when its turn has come.
    fn seal(self) -> Encoded {
        let Self { bytes, viewport, scale, print_scale, lettering } = self;
        let fonts = lettering.and_then(|it| it.seal().ok());
        let drawing = Drawing { viewport, scale, print_scale, fonts };
        Encoded { bytes: SealedBytes::new(&bytes), drawing }
    }
}

/// An image whose pixels are as many as its size says.
pub(crate) struct Decoded {
    /// In CSS pixels, neither of them zero.
    pub(crate) natural: (u32, u32),
    pub(crate) size: Size,
    pub(crate) pixels: BytesView,
    pub(crate) svg: Option<Svg>,
    /// It is checked as it is read.
    pub(crate) display_list: Option<SealedBytes>,
}

pub(crate) struct Decodes<T> {
    queued: VecDeque<(T, Job)>,
    active: HashMap<u64, (T, Pending<Result<Image, Untrusted>>)>,
    done: VecDeque<(T, Result<Decoded, String>)>,
    last_id: u64,
}

impl<T> Default for Decodes<T> {
    fn default() -> Self {
        Self { queued: VecDeque::new(), active: HashMap::new(), done: VecDeque::new(), last_id: 0 }
    }
}

impl<T> Decodes<T> {
    pub(crate) fn start(&mut self, image: T, job: Job, hub: &Hub) {
        self.queued.push_back((image, job));
        self.ask(hub);
    }

    fn ask(&mut self, hub: &Hub) {
        if self.active.len() < Granting::DECODES
            && let Some((image, job)) = self.queued.pop_front()
        {
            let call = hub.grants.decode(job.seal());
            self.last_id += 1;
            hub.set.watch(Key::Decode(self.last_id), &call);
            self.active.insert(self.last_id, (image, call));
        }
    }

    pub(crate) fn advance(&mut self, id: u64, hub: &Hub) {
        let Some((image, call)) = self.active.remove(&id) else { return };
        let outcome = match call.try_wait() {
            Ok(Ok(decoded)) => check(decoded),
            Ok(Err(reason)) => Err(reason.as_raw().into()),
            Err(TryError::Again(call, _)) => return drop(self.active.insert(id, (image, call))),
            Err(TryError::Failed(error)) => Err(error.to_string()),
        };
        self.done.push_back((image, outcome));
        self.ask(hub);
    }

    pub(crate) fn next_done(&mut self) -> Option<(T, Result<Decoded, String>)> {
        self.done.pop_front()
    }

    pub(crate) fn is_busy(&self) -> bool {
        !self.active.is_empty()
    }
}

fn check(Image { natural, size, pixels, mut svg, display_list }: Image) -> Result<Decoded, String> {
    if pixels.len() != size.bytes() || natural.0 == 0 || natural.1 == 0 {
        return Err("its decoder gave pixels that do not match their size".into());
    }
    if let Some(Svg { sides, .. }) = &mut svg {
        *sides = Sides::new(sides.width, sides.height, sides.ratio);
    }
    let pixels = pixels.map().map_err(|error| error.to_string())?;
    Ok(Decoded { natural, size, pixels, svg, display_list })
}
