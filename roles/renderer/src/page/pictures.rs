//! The page's images, each loaded and decoded once, within one bound on their pixels.
//!
//! Blitz holds only a stand-in for each image: its natural size, and its `PictureId` in place of
//! the pixels.

use std::collections::HashMap;
use std::sync::Arc;

use blitz_dom::NodeId;
use blitz_dom::node::{ImageData, RasterImageData};
use contracts::{Credentials, Destination, Mode, Report, Size, Subrequest};
use scripting::DecodedImage;
use url::Url;

use super::{Effect, Outbox, Purpose};
use crate::links::{Decoded, Fetched, Job};
use crate::paint::Bitmap;

/// Pixels that are kept in all, which take 128 MiB. Past that, the largest images lose detail.
const MAX_PIXELS: u64 = Size::MAX_AREA as u64;

/// Images in a page's life. Each costs a process.
const MAX_PICTURES: usize = 4096;

/// Characters of a URL that name an image in a report. A `data:` URL can have millions.
const NAME: usize = 1024;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct PictureId(usize);

impl PictureId {
    /// One that never has pixels.
    pub(super) const NONE: Self = Self(usize::MAX);

    pub(super) fn stand_in(self, (width, height): (u32, u32)) -> ImageData {
        ImageData::Raster(RasterImageData::new(
            width,
            height,
            Arc::new(self.0.to_le_bytes().into()),
        ))
    }

    pub(super) fn behind(stand_in: &[u8]) -> Option<Self> {
        stand_in.try_into().ok().map(usize::from_le_bytes).map(Self)
    }
}

#[derive(PartialEq, Eq, Hash)]
enum Source {
    Url(Url),
    /// An image that is asked for with CORS, and whether cookies go to another origin.
    Cors(Url, bool),
    Markup(String),
    Canvas(NodeId),
}

#[derive(Default)]
struct Picture {
    name: String,
    natural: Option<(u32, u32)>,
    has_failed: bool,
    /// Whether scripts may read it. If not, it taints a canvas.
    is_readable: bool,
    bitmap: Option<Bitmap>,
    /// An SVG's bytes, to draw it again if it is shown larger.
    vector: Option<Vec<u8>>,
    /// The largest size at which it was asked for.
    largest: (u32, u32),
}

#[derive(Default)]
pub(crate) struct Pictures {
    ids: HashMap<Source, PictureId>,
    all: Vec<Picture>,
    has_overflowed: bool,
}

impl Pictures {
    /// The picture at `url`, which is asked for if it is new.
    pub(super) fn at(&mut self, url: &Url, outbox: &mut Outbox) -> PictureId {
        self.of_image(url, None, outbox)
    }

    /// The same, for an `<img>` that may have a `crossorigin` attribute.
    pub(super) fn of_image(
        &mut self,
        url: &Url,
        cross_origin: Option<&str>,
        outbox: &mut Outbox,
    ) -> PictureId {
        let attribute = |name: &str| cross_origin.filter(|_| name == "crossorigin").map(Into::into);
        let request = Subrequest::of_element(url.clone(), Destination::Other, attribute);
        let source = match request.mode {
            Mode::Cors => Source::Cors(url.clone(), request.credentials == Credentials::Include),
            _ => Source::Url(url.clone()),
        };
        self.intern(source, url.as_str(), outbox, |id| {
            Some(Effect::Load(Purpose::Picture(id), request.into()))
        })
    }

    /// The picture of a canvas, which from now on has these pixels.
    pub(super) fn of_canvas(
        &mut self,
        canvas: NodeId,
        bitmap: Option<Bitmap>,
        outbox: &mut Outbox,
    ) -> PictureId {
        let id = self.intern(Source::Canvas(canvas), "<canvas>", outbox, |_| None);
        if let Some(picture) = self.all.get_mut(id.0) {
            picture.bitmap = bitmap;
            self.keep_within_bound();
        }
        id
    }

    /// Lets `url` name an image that has come already.
    pub(super) fn supply(&mut self, url: Url, name: &str, bytes: Vec<u8>, outbox: &mut Outbox) {
        self.intern(Source::Url(url), name, outbox, |id| {
            Some(Effect::Decode(id, Job { bytes, size: None }))
        });
    }

    /// The picture that this SVG makes.
    pub(super) fn drawn(&mut self, markup: &str, size: Size, outbox: &mut Outbox) -> PictureId {
        self.intern(Source::Markup(markup.into()), "<svg>", outbox, |id| {
            Some(Effect::Decode(id, Job { bytes: markup.into(), size: Some(size) }))
        })
    }

    fn intern(
        &mut self,
        source: Source,
        name: &str,
        outbox: &mut Outbox,
        obtain: impl FnOnce(PictureId) -> Option<Effect>,
    ) -> PictureId {
        if let Some(&id) = self.ids.get(&source) {
            return id;
        }
        if self.all.len() == MAX_PICTURES {
            if !std::mem::replace(&mut self.has_overflowed, true) {
                let reason = format!("the page has more than {MAX_PICTURES} images");
                outbox.report(Report::BrokenImage(name.into(), reason.into()));
            }
            return PictureId::NONE;
        }
        let id = PictureId(self.all.len());
        self.all.push(Picture { name: name.chars().take(NAME).collect(), ..Picture::default() });
        self.ids.insert(source, id);
        outbox.0.extend(obtain(id));
        id
    }

    pub(super) fn decode(&mut self, id: PictureId, fetched: Fetched, outbox: &mut Outbox) {
        self.all[id.0].is_readable = fetched.head().is_some();
        let bytes = fetched.bytes;
        let is_markup =
            bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(&bytes).trim_ascii().starts_with(b"<");
        self.all[id.0].vector = is_markup.then(|| bytes.clone());
        outbox.push(Effect::Decode(id, Job { bytes, size: None }));
    }

    /// Has an SVG drawn again if it has fewer pixels than it is shown in.
    pub(super) fn sharpen(&mut self, id: PictureId, shown: Size, outbox: &mut Outbox) {
        let Some(Picture { bitmap: Some(bitmap), vector: Some(bytes), largest, .. }) =
            self.all.get_mut(id.0)
        else {
            return;
        };
        let covers = |(width, height)| width >= shown.width() && height >= shown.height();
        if !covers(bitmap.size()) && !covers(*largest) {
            *largest = (largest.0.max(shown.width()), largest.1.max(shown.height()));
            let size = Size::try_from(*largest).unwrap_or(shown);
            outbox.push(Effect::Decode(id, Job { bytes: bytes.clone(), size: Some(size) }));
        }
    }

    pub(super) fn decoded(
        &mut self,
        id: PictureId,
        outcome: Result<Decoded, String>,
        outbox: &mut Outbox,
    ) {
        let picture = &mut self.all[id.0];
        match outcome {
            Ok(Decoded { natural, size, pixels }) => {
                picture.natural.get_or_insert(natural);
                picture.bitmap = Some(Bitmap::new(size, pixels));
            }
            Err(reason) => {
                picture.has_failed = true;
                outbox.report(Report::BrokenImage((&*picture.name).into(), reason.into()))
            }
        }
        self.keep_within_bound();
    }

    fn keep_within_bound(&mut self) {
        let mut bitmaps: Vec<_> = self.all.iter_mut().filter_map(|it| it.bitmap.as_mut()).collect();
        while bitmaps.iter().map(|bitmap| bitmap.area()).sum::<u64>() > MAX_PIXELS
            && let Some(largest) = bitmaps.iter_mut().max_by_key(|bitmap| bitmap.area())
        {
            largest.halve();
        }
    }

    /// Takes note that its load has failed.
    pub(super) fn give_up(&mut self, id: PictureId) {
        self.all[id.0].has_failed = true;
    }

    /// Whether it has been decoded, or never will be.
    pub(super) fn has_ended(&self, id: PictureId) -> bool {
        self.all.get(id.0).is_none_or(|picture| picture.has_failed || picture.natural.is_some())
    }

    /// `None` until it is decoded.
    pub(super) fn natural(&self, id: PictureId) -> Option<(u32, u32)> {
        self.all.get(id.0)?.natural
    }

    /// What a canvas draws for an `<img>` that has this stand-in.
    pub(super) fn for_canvas(&self, stand_in: &RasterImageData) -> Option<DecodedImage> {
        let picture = self.all.get(PictureId::behind(stand_in.data.data())?.0)?;
        Some(DecodedImage {
            pixels: picture.bitmap.as_ref()?.pixels().clone(),
            natural: (stand_in.width, stand_in.height),
            is_readable: picture.is_readable,
            is_vector: picture.vector.is_some(),
        })
    }

    /// The pixels that go in place of a stand-in's.
    pub(crate) fn bitmap(&mut self, stand_in: &[u8]) -> Option<&mut Bitmap> {
        self.all.get_mut(PictureId::behind(stand_in)?.0)?.bitmap.as_mut()
    }
}
