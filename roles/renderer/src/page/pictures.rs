//! The page's images, each loaded and decoded once, within one bound on their pixels.
//!
//! Blitz holds only a stand-in for each image: its natural size, and its `PictureId` in place of
//! the pixels.

use std::cell::Cell;
use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;

use blitz_dom::NodeId;
use blitz_dom::node::{ImageData, RasterImageData};
use contracts::{
    Credentials, Destination, Mode, Report, Scale, Sides, Size, Subrequest, Svg, SvgGap,
};
use scripting::DecodedImage;
use url::Url;

use super::{Effect, Outbox, Purpose};
use crate::fonts::{Fonts, Lettering, Needs, Reach};
use crate::links::{Decoded, Fetched, Job};
use crate::paint::{Bitmap, Vector};

/// Pixels that are kept in all, which take 128 MiB. Past that, the largest images lose detail.
const MAX_PIXELS: u64 = Size::MAX_AREA as u64;

/// Bytes of display lists in a page's life, whose scenes take up to six times as much unless they
/// are contrived. Past that, an SVG has only its pixels, which is reported.
const MAX_LISTS: usize = 32 << 20;

/// Pixels for each CSS pixel of a printed SVG that cannot be shapes, which is 288 to the inch.
const PRINT_SCALE: f32 = 3.0;

const JPEG_MAGIC: &[u8] = &[0xff, 0xd8, 0xff];

/// Images in a page's life. Each costs a process.
const MAX_PICTURES: usize = 4096;

/// Characters of a URL that name an image in a report. A `data:` URL can have millions.
const NAME: usize = 1024;

/// Browsers thicken or slant a face that lacks the style. The decoder does not.
const SYNTHESIS: &str = "bold or italic text in an SVG, in a font without such a face";

/// Such an SVG has only a screen's pixels, and its text cannot be selected.
const LOST_LIST: &str = "more shapes in SVGs than a PDF can keep as vectors";

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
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
    /// An SVG image, drawn again for a box of this size.
    Fitted(PictureId, Size),
}

#[derive(Default)]
struct Picture {
    name: String,
    natural: Option<(u32, u32)>,
    has_failed: bool,
    /// Whether scripts may read it. If not, it taints a canvas.
    is_readable: bool,
    bitmap: Option<Bitmap>,
    vector: Option<Rc<Vector>>,
    /// Whether its display list was beyond [`MAX_LISTS`], or unsound.
    has_lost_list: bool,
    is_jpeg: bool,
    is_inline: bool,
    is_decoding: bool,
    /// What was last decoded. It is kept for an SVG that may have to be drawn again.
    job: Option<Job>,
    /// What the first decoder said of it, if it is an SVG.
    svg: Option<Svg>,
    /// What its last decoder could not draw.
    gaps: Vec<SvgGap>,
    /// Whether it has been painted, in the page or on a canvas.
    is_shown: Cell<bool>,
}

impl Picture {
    fn start(&mut self, id: PictureId, job: Job) -> Effect {
        self.is_jpeg = job.bytes.starts_with(JPEG_MAGIC);
        (self.is_decoding, self.job) = (true, Some(job.clone()));
        Effect::Decode(id, job)
    }

    fn take(&mut self, decoded: Decoded, room_for_lists: &mut usize) -> Result<(), String> {
        let Decoded { natural, size, pixels, svg, display_list } = decoded;
        let lettering = self.job.as_ref().and_then(|job| job.lettering.as_deref());
        let had_fonts = lettering.is_some();
        let asks_for_fonts = svg.as_ref().is_some_and(|svg| !svg.text.is_empty());
        if asks_for_fonts && had_fonts {
            return Err("its decoder did not get its fonts".into());
        }
        if !asks_for_fonts {
            self.natural.get_or_insert(natural);
            self.bitmap = Some(Bitmap::new(size, pixels));
            let has_list = display_list.is_some();
            self.vector = display_list.and_then(|list| {
                *room_for_lists = room_for_lists.checked_sub(list.len())?;
                let faces = lettering.map(Lettering::fonts).unwrap_or_default();
                Vector::read(&list.map().ok()?, &faces).map(Rc::new)
            });
            self.has_lost_list = has_list && self.vector.is_none();
        }
        if svg.is_none() || self.is_inline && !asks_for_fonts && !had_fonts {
            self.job = None;
        }
        self.gaps = svg.as_ref().map(|svg| svg.gaps.clone()).unwrap_or_default();
        self.svg = self.svg.take().or(svg);
        Ok(())
    }

    fn gaps(&self) -> impl Iterator<Item = &'static str> {
        let own = self.gaps.iter().copied().filter(|gap| self.is_inline || gap.concerns_images());
        let lettering = self.job.as_ref().and_then(|job| job.lettering.as_ref());
        let synthesis = lettering.filter(|it| it.lacks_style()).map(|_| SYNTHESIS);
        own.map(describe).chain(synthesis).chain(self.has_lost_list.then_some(LOST_LIST))
    }
}

#[derive(Default)]
pub(crate) struct Pictures {
    ids: HashMap<Source, PictureId>,
    all: Vec<Picture>,
    has_overflowed: bool,
    /// `None` unless the page is printed.
    print_scale: Option<Scale>,
    /// Bytes that are left of [`MAX_LISTS`].
    room_for_lists: usize,
}

impl Pictures {
    /// Pictures whose SVGs are also [`Vector`]s.
    pub(crate) fn for_print() -> Self {
        let print_scale = Scale::try_from(PRINT_SCALE).ok();
        Self { print_scale, room_for_lists: MAX_LISTS, ..Self::default() }
    }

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
        self.intern(source, url.as_str(), outbox, |_, id| {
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
        let id = self.intern(Source::Canvas(canvas), "<canvas>", outbox, |_, _| None);
        if let Some(picture) = self.all.get_mut(id.0) {
            picture.bitmap = bitmap;
            self.keep_within_bound();
        }
        id
    }

    /// Lets `url` name an image that has come already.
    pub(super) fn supply(&mut self, url: Url, name: &str, bytes: Vec<u8>, outbox: &mut Outbox) {
        let job = Job::new(bytes, self.print_scale);
        self.intern(Source::Url(url), name, outbox, |new, id| Some(new.start(id, job)));
    }

    /// The picture that an inline SVG makes.
    pub(super) fn drawn(
        &mut self,
        markup: &str,
        size: Size,
        scale: Scale,
        outbox: &mut Outbox,
    ) -> PictureId {
        let print_scale = self.print_scale;
        self.intern(Source::Markup(markup.into()), "<svg>", outbox, |new, id| {
            new.is_inline = true;
            let job = Job::new(markup.into(), print_scale);
            Some(new.start(id, Job { viewport: Some(size), scale, ..job }))
        })
    }

    /// The picture to show for an image in a box of this size. An SVG is drawn again if it has too
    /// few pixels or other proportions, and until then stands in for itself.
    pub(super) fn fitted(
        &mut self,
        id: PictureId,
        size: Size,
        scale: Scale,
        outbox: &mut Outbox,
    ) -> PictureId {
        let Some(Picture {
            name,
            natural: Some(_),
            bitmap,
            vector,
            job: Some(job),
            svg: Some(svg),
            ..
        }) = self.all.get(id.0)
        else {
            return id;
        };
        let pixels = contracts::scaled(size, self.print_scale.unwrap_or(scale));
        let (width, height) = bitmap.as_ref().map(Bitmap::size).unwrap_or_default();
        // Both sides were rounded to whole pixels.
        let is_alike = |ratio: f32| {
            (size.height() as f32 * ratio - size.width() as f32).abs() <= (1.0 + ratio) / 2.0
        };
        let is_sharp = vector.as_ref().is_some_and(|it| it.is_whole)
            || width >= pixels.width() && height >= pixels.height();
        if is_sharp && svg.sides.ratio.is_some_and(is_alike) {
            return id;
        }
        let (name, job) = (name.clone(), Job { viewport: Some(size), scale, ..job.clone() });
        let is_readable = self.all[id.0].is_readable;
        let fitted = self.intern(Source::Fitted(id, size), &name, outbox, |new, id| {
            new.is_readable = is_readable;
            Some(new.start(id, job))
        });
        if self.natural(fitted).is_some() { fitted } else { id }
    }

    fn intern(
        &mut self,
        source: Source,
        name: &str,
        outbox: &mut Outbox,
        obtain: impl FnOnce(&mut Picture, PictureId) -> Option<Effect>,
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
        outbox.effects.extend(obtain(&mut self.all[id.0], id));
        id
    }

    pub(super) fn decode(&mut self, id: PictureId, fetched: Fetched, outbox: &mut Outbox) {
        self.all[id.0].is_readable = fetched.head().is_some();
        outbox.push(self.all[id.0].start(id, Job::new(fetched.bytes, self.print_scale)));
    }

    /// What the text of an SVG asks of fonts, once a decoder has said so.
    pub(super) fn needs(&self, id: PictureId) -> Option<Needs> {
        self.all.get(id.0)?.svg.as_ref().filter(|svg| !svg.text.is_empty()).map(Needs::of_svg)
    }

    /// Has an SVG's text drawn, unless that was done with the faces that it would get now.
    pub(super) fn letter(&mut self, id: PictureId, fonts: &mut Fonts, outbox: &mut Outbox) {
        let Some(picture) = self.all.get_mut(id.0).filter(|it| !it.is_decoding) else { return };
        let (Some(job), Some(svg)) = (&picture.job, &picture.svg) else { return };
        if svg.text.is_empty() {
            return;
        }
        let lettering =
            fonts.letter(svg, if picture.is_inline { Reach::Page } else { Reach::System });
        if job.lettering.as_deref() != Some(&lettering) {
            let job = Job { lettering: Some(Rc::new(lettering)), ..job.clone() };
            outbox.push(picture.start(id, job));
        }
    }

    /// `has_scripts` says whether an image may be drawn on a canvas, where it has no box.
    pub(super) fn decoded(
        &mut self,
        id: PictureId,
        outcome: Result<Decoded, String>,
        has_scripts: bool,
        fonts: &mut Fonts,
        outbox: &mut Outbox,
    ) {
        let picture = &mut self.all[id.0];
        picture.is_decoding = false;
        let natural = outcome.as_ref().ok().map(|decoded| decoded.natural);
        if let Err(reason) = outcome.and_then(|it| picture.take(it, &mut self.room_for_lists)) {
            (picture.has_failed, picture.job) = (true, None);
            outbox.report(Report::BrokenImage((&*picture.name).into(), reason.into()));
        }
        // An inline SVG waits for a layout, which asks for its web fonts.
        if picture.natural.is_none() && !picture.is_inline {
            match (&mut picture.job, &picture.svg) {
                // It has to be decoded again for its text, so that waits until its box is known.
                (Some(job), Some(svg)) if !has_scripts => {
                    job.lettering = Some(fonts.letter(svg, Reach::System).into());
                    picture.natural = natural;
                }
                _ => self.letter(id, fonts, outbox),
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
        picture.is_shown.set(true);
        Some(DecodedImage {
            pixels: picture.bitmap.as_ref()?.pixels().clone(),
            natural: (stand_in.width, stand_in.height),
            is_readable: picture.is_readable,
            is_vector: picture.svg.is_some(),
        })
    }

    /// What an SVG says of its size. `None` for any other image.
    pub(super) fn sides(&self, id: PictureId) -> Option<Sides> {
        Some(self.all.get(id.0)?.svg.as_ref()?.sides)
    }

    /// The pixels that go in place of a stand-in's.
    pub(crate) fn bitmap(&mut self, stand_in: &[u8]) -> Option<&mut Bitmap> {
        let picture = self.all.get_mut(PictureId::behind(stand_in)?.0)?;
        picture.is_shown.set(true);
        picture.bitmap.as_mut()
    }

    /// The shapes and glyphs that go in place of a stand-in, if it is of a printed SVG.
    pub(crate) fn vector(&self, stand_in: &[u8]) -> Option<Rc<Vector>> {
        let picture = self.all.get(PictureId::behind(stand_in)?.0)?;
        picture.is_shown.set(true);
        picture.vector.clone()
    }

    /// Whether a stand-in's picture was decoded from a JPEG.
    pub(crate) fn is_jpeg(&self, stand_in: &[u8]) -> bool {
        PictureId::behind(stand_in).and_then(|id| self.all.get(id.0)).is_some_and(|it| it.is_jpeg)
    }

    /// What the pictures that have been painted lack.
    pub(super) fn gaps(&self) -> impl Iterator<Item = &'static str> {
        self.all.iter().filter(|it| it.is_shown.get()).flat_map(Picture::gaps)
    }
}

fn describe(gap: SvgGap) -> &'static str {
    match gap {
        SvgGap::Animation => "an animation in an SVG image",
        SvgGap::EmbeddedImage => "an image that an SVG embeds",
        SvgGap::ExternalFile => "another file that an SVG refers to",
        SvgGap::FontFace => "@font-face in an SVG image",
        SvgGap::ForeignObject => "<foreignObject> in an SVG image",
        SvgGap::Glyphs => "some of the text in an SVG",
        SvgGap::NewerCss => "newer CSS in an SVG, such as calc()",
        SvgGap::NonScalingStroke => "vector-effect: non-scaling-stroke",
        SvgGap::Overflow => "drawing outside an <svg> with overflow: visible",
        SvgGap::TextLayout => "direction: rtl, or textLength with several fonts, in an SVG",
    }
}

#[cfg(test)]
mod tests;
