//! What scripts need of the renderer.

use std::ops::Range;
use std::time::Duration;

use blitz_dom::{NodeId, SelectorList};
use canvas::peniko::ImageData;
use canvas::{Font, FontContext, FontData};
use contracts::{
    Framing, Headers, HistoryStep, Locale, Report, Scale, StorageError, Subrequest, TimeZone,
};
use url::Url;

/// The renderer's capabilities. No method may call back into [`Scripts`](crate::Scripts).
pub trait Host {
    /// A turn begins, and is to end when [`processor_time`](crate::processor_time) reaches
    /// `deadline`. QuickJS cannot stop it inside a builtin, so there only another process can.
    fn begin_turn(&mut self, deadline: Duration);

    /// Starts a load, whose outcome goes to [`Scripts::deliver`](crate::Scripts::deliver).
    fn load(&mut self, id: LoadId, request: Subrequest);

    /// Loads the new source of an `<img>`, which may be outside the document, and later
    /// [tells of it](crate::Scripts::resource_ended).
    fn load_image(&mut self, image: NodeId);

    /// What an `<img>` shows, if it has been decoded.
    fn image(&mut self, image: NodeId) -> Option<DecodedImage>;

    /// The page's fonts, with those of the system that `text` needs in `font`. A web font that it
    /// needs starts to load.
    fn fonts_for(&mut self, font: &Font, text: &str, usage: TextUse) -> &mut FontContext;

    /// Whether a face came from another origin without CORS.
    fn is_opaque_font(&self, face: &FontData) -> bool;

    /// The cookies that a script may see, as in a `Cookie` header.
    fn cookies(&mut self) -> String;

    /// Sets a cookie, if a script may.
    fn set_cookie(&mut self, line: String);

    /// The page's `localStorage`, if it has any.
    fn storage(&mut self) -> Option<&mut dyn Storage>;

    /// Passes on a console message or a failure.
    fn report(&mut self, report: Report);

    /// Goes to `url`, which may be another place in this document.
    fn navigate(&mut self, url: Url, history: HistoryStep);

    /// Asks the embedder for a new tab.
    fn open_window(&mut self, url: Url);

    /// Does what a click on `node` does when nothing prevents it.
    fn activate(&mut self, node: NodeId);

    /// Submits a form.
    fn submit(&mut self, form: NodeId);

    /// Whether scripts may read and change the rules of the sheet that `owner` has. If so, their
    /// changes must last for as long as the element keeps its text.
    fn open_sheet(&mut self, owner: NodeId) -> bool;

    /// Gives what Stylo is to parse in place of whole rules that a script wrote.
    fn restate_css(&mut self, css: &str) -> String;

    /// The same for a list of media queries.
    fn restate_media(&mut self, queries: &str) -> String;

    /// The same for a list of selectors. `None` if a part of it can never match here.
    fn restate_selectors(&mut self, list: &str) -> Option<String>;

    /// Measures an element of an inline SVG, as it was last laid out.
    fn measure_svg(&mut self, element: NodeId, question: SvgQuestion) -> SvgAnswer;

    /// Brings styles and layout up to date, for a script that asks about them.
    fn lay_out(&mut self);
}

/// What a script can ask about an element of an SVG.
#[derive(Debug, Clone, PartialEq)]
pub enum SvgQuestion {
    /// Its `x`, `y`, `width` and `height`, in its own units.
    Bounds,
    /// The same in the page's viewport.
    ClientRect,
    /// The six numbers of the matrix from its units to those of the nearest `<svg>`'s box.
    ToViewport,
    /// The same to the page's viewport.
    ToScreen,
    /// The attribute of this name, in its units.
    Length(String),
    /// The length of its outline.
    PathLength,
    /// The `x` and `y` of the point this far along its outline.
    PointAt(f64),
    /// The UTF-16 units of its text.
    CharacterCount,
    /// The advance of these of them.
    TextLength(Range<usize>),
}

/// The answer to an [`SvgQuestion`].
#[derive(Debug, Clone, Default, PartialEq)]
pub struct SvgAnswer {
    /// None if the element has no such measure, or is not displayed.
    pub numbers: Vec<f64>,
    /// What has made them inexact.
    pub unsupported: Option<&'static str>,
}

/// A page's keys and values.
pub trait Storage {
    /// Gives a key's value.
    fn get(&mut self, key: String) -> Result<Option<String>, StorageError>;

    /// Sets a key's value.
    fn set(&mut self, key: String, value: String) -> Result<(), StorageError>;

    /// Removes a key.
    fn remove(&mut self, key: String) -> Result<(), StorageError>;

    /// Removes every key.
    fn clear(&mut self) -> Result<(), StorageError>;

    /// Gives every key, in order.
    fn keys(&mut self) -> Result<Vec<String>, StorageError>;
}

/// What scripts know of their document besides its tree.
#[derive(Debug, Clone)]
pub struct Setting {
    /// Where it came from.
    pub url: Url,
    /// Which frames are made of it.
    pub framing: Framing,
    /// The picture's pixels for each CSS pixel.
    pub scale: Scale,
    /// Whether it is in quirks mode.
    pub has_quirks: bool,
    /// The default of `Intl`, and `navigator.language`.
    pub locale: Locale,
    /// The zone of local time.
    pub time_zone: TimeZone,
    /// How much longer than usual timers are waited for.
    pub delay: Duration,
    /// Timers are waited for until an element matches these.
    pub wait_for: Option<SelectorList>,
}

/// What came of the load of an `<img>` or a `<link>`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Resource {
    /// It did not load, or is broken.
    Failed,
    /// What a `<link>` names has come.
    Linked,
    /// An image has come, of this natural width and height.
    Image(u32, u32),
}

/// An image, to be drawn on a canvas.
#[derive(Debug)]
pub struct DecodedImage {
    /// RGBA that is not premultiplied. They can be more than its natural size, or fewer.
    pub pixels: ImageData,
    /// Its natural width and height.
    pub natural: (u32, u32),
    /// Whether scripts may read the response that it came in.
    pub is_readable: bool,
    /// Whether it is an SVG.
    pub is_vector: bool,
}

/// Names one load that scripts have started.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct LoadId(pub(crate) u32);

/// A whole response.
#[derive(Debug)]
pub enum Download {
    /// One that scripts may read.
    Readable {
        /// After redirects.
        url: Url,
        /// The status code.
        status: u16,
        /// Those that the page may see.
        headers: Headers,
        /// The bytes.
        body: Vec<u8>,
    },
    /// Bytes from another origin. They may run as a script, and are never shown to one.
    Opaque(Vec<u8>),
    /// A redirect that the script asked not to follow.
    Redirect,
}

/// What a script does with some text on a canvas.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum TextUse {
    /// `fillText` or `strokeText`.
    Drawn,
    /// `measureText`.
    Measured,
}
