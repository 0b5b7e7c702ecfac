//! The canvases that scripts draw on, and the images that they draw there.

pub(crate) mod css;
mod held;
pub(crate) mod style;

use std::collections::{BTreeSet, HashMap};

use blitz_dom::{BaseDocument, NodeId};
use canvas::kurbo::Size;
use canvas::{Budget, Canvas, Image, Limit, Typesetter};

pub(crate) use self::held::Held;
use crate::DecodedImage;
use crate::natives::Refusal;

/// Bytes of decoded images that are kept in the form in which they are drawn.
const MAX_CONVERTED: usize = 64 << 20;

/// What a canvas shows.
#[derive(Debug)]
pub struct Drawing {
    /// Its width and height.
    pub size: (u32, u32),
    /// RGBA that is not premultiplied. `None` if it is blank.
    pub pixels: Option<Vec<u8>>,
}

pub(crate) struct Canvases {
    pub(crate) budget: Budget,
    pub(crate) typesetter: Typesetter,
    all: HashMap<NodeId, Canvas>,
    /// Those whose drawing the renderer has yet to take.
    changed: BTreeSet<NodeId>,
    /// Whether any has changed since the renderer last asked.
    pub(crate) has_changed: bool,
    /// Images by the id of their decoded pixels, and the size that the page knows them by.
    converted: HashMap<(u64, (u32, u32)), Image>,
}

impl Canvases {
    pub(crate) fn new(bytes: usize) -> Self {
        Self {
            budget: Budget::new(bytes),
            typesetter: Typesetter::default(),
            all: HashMap::new(),
            changed: BTreeSet::new(),
            has_changed: false,
            converted: HashMap::new(),
        }
    }

    /// Gives an element a canvas, unless it has one. An opaque canvas replaces the blank one that an
    /// element gets if it is read before it has a context.
    pub(crate) fn open(&mut self, element: NodeId, size: (u32, u32), is_opaque: bool) {
        if is_opaque || !self.all.contains_key(&element) {
            self.all.insert(element, Canvas::new(size, is_opaque, &self.budget));
        }
        if is_opaque {
            self.note_change(element);
        }
    }

    pub(crate) fn get(&mut self, element: NodeId) -> Result<&mut Canvas, Refusal> {
        self.all.get_mut(&element).ok_or_else(|| Refusal::Type("it is not a 2D canvas".into()))
    }

    pub(crate) fn note_change(&mut self, element: NodeId) {
        self.changed.insert(element);
        self.has_changed = true;
    }

    /// The canvases in the document that have changed since they were last taken.
    pub(crate) fn take_changed(&mut self, document: &BaseDocument) -> Vec<NodeId> {
        self.changed.extract_if(.., |&id| document.tree()[id].flags.is_in_document()).collect()
    }

    pub(crate) fn convert(&mut self, decoded: &DecodedImage) -> Result<Image, Limit> {
        let DecodedImage { pixels, natural: (width, height), is_readable, .. } = decoded;
        let key = (pixels.data.id(), decoded.natural);
        if let Some(image) = self.converted.get(&key) {
            return Ok(image.clone());
        }
        if self.converted.values().map(Image::bytes).sum::<usize>() > MAX_CONVERTED {
            self.converted.clear();
        }
        let size = Size::new((*width).into(), (*height).into());
        let image = Image::decoded(pixels, size, !is_readable, &self.budget)?;
        self.converted.insert(key, image.clone());
        Ok(image)
    }
}
