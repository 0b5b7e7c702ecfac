//! What the broker gives a renderer, and what a renderer tells of its page.

use std::fmt;

use ipc_core::capability::SealedBytes;
use ipc_core::{Message, Untrusted};
use url::Url;

use crate::{Body, ContentType, LoadError, Point, Presentation, Size};

/// A document, and how to show it.
#[derive(Debug, Message)]
pub struct Document {
    /// What relative URLs resolve against: http(s), `file:`, or `about:blank`.
    pub url: Url,
    /// What its server says that it is.
    pub content_type: ContentType,
    /// The `Refresh` header, or an empty string.
    pub refresh: String,
    /// The bytes.
    pub body: Body,
    /// What the page is laid out for.
    pub viewport: Size,
    /// What frames show.
    pub framing: Framing,
    /// Where to scroll to once the page is laid out, in place of the URL's fragment.
    pub scroll: Option<Point>,
    /// Whether scripts run.
    pub scripts: bool,
    /// How its picture is made.
    pub presentation: Box<Presentation>,
    /// Bytes that the page may download in all, the document included.
    pub budget: u64,
}

/// Which frames the broker wants.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Message)]
pub enum Framing {
    /// The viewport, whenever it has changed.
    Live,
    /// The viewport, once the page has settled or been stopped.
    Viewport,
    /// The same, but from the top, with the viewport [grown](Size::grown_to) to the page's height.
    FullPage,
    /// None: a [`Printout`], once the page has settled or been stopped.
    Sheets,
}

/// What a user does.
#[derive(Debug, Clone, PartialEq, Eq, Message)]
pub enum Input {
    /// Lays the page out for this viewport.
    Resize(Size),
    /// Scrolls by this distance.
    Scroll(Point),
    /// Clicks at this place in the viewport.
    Click(Point),
    /// Goes to another place in the same document, back or forward in history.
    Jump(Url, Point),
}

/// How far a page has come.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Message)]
#[non_exhaustive]
pub enum Progress {
    /// More is on its way.
    Loading,
    /// Everything has arrived or failed, and no script is about to run.
    Settled,
    /// It was stopped before that.
    Stopped,
}

/// The state of a page whose tiles the compositor has.
#[derive(Debug, Clone, PartialEq, Eq, Message)]
#[non_exhaustive]
pub struct PageState {
    /// How far it has come.
    pub progress: Progress,
    /// The place in the page that is at the top left of the frame.
    pub scroll: Point,
    /// The whole page's height in pixels.
    pub height: u32,
    /// Its `<title>`.
    pub title: Untrusted,
    /// The `name` or `property` of each `<meta>`, and its `content`, in order.
    pub meta: Vec<(Untrusted, Untrusted)>,
    /// The size in CSS pixels of the element that the picture is of, if a selector chose one.
    pub selected: Option<Size>,
}

impl PageState {
    /// An empty page.
    pub fn new(progress: Progress) -> Self {
        Self {
            progress,
            scroll: Point::default(),
            height: 0,
            title: Untrusted::default(),
            meta: Vec::new(),
            selected: None,
        }
    }
}

/// A page as a PDF.
#[derive(Debug, Message)]
pub struct Printout {
    /// The file.
    pub pdf: SealedBytes,
    /// How many sheets it has.
    pub sheets: u32,
    /// Whether the page goes on past [`MAX_SHEETS`](Self::MAX_SHEETS).
    pub is_cut_off: bool,
    /// The page that was printed.
    pub page: PageState,
}

impl Printout {
    /// The most sheets. A page can ask for a million with one line of CSS.
    pub const MAX_SHEETS: u32 = 2000;

    /// The most bytes, which the broker holds for each print under way.
    pub const MAX_BYTES: usize = 256 << 20;
}

/// Why a renderer shows nothing.
#[derive(Debug, Message)]
pub enum Refusal {
    /// The document cannot be shown as it was asked for, for this reason.
    Document(Untrusted),
    /// This selector of the embedder's is not valid.
    Selector(Untrusted),
}

/// Where a page wants to go. The broker decides whether it may.
#[derive(Debug, Clone, PartialEq, Eq, Message)]
pub struct Navigation {
    /// A URL that differs from the document's in its fragment alone loads nothing: the renderer
    /// has already scrolled.
    pub url: Url,
    /// A form's `Content-Type` and data, to send by POST.
    pub post: Option<(Untrusted, Vec<u8>)>,
    /// What it does to the tab's history.
    pub history: HistoryStep,
}

/// What a page's navigation does to its tab's history.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Message)]
pub enum HistoryStep {
    /// It adds an entry.
    Push,
    /// It takes the place of the present entry.
    Replace,
    /// It asks for the present entry again, which is refused if that answers a POST.
    Reload,
}

/// Something about a page that its author would want to know. The page goes on.
///
/// Its contents come from the renderer, and are not verified. It displays on one line, escaped.
#[derive(Debug, Clone, PartialEq, Eq, Message)]
#[non_exhaustive]
pub enum Report {
    /// A script wrote this to the console.
    Console(Level, Untrusted),
    /// A script threw this, or was stopped for this reason.
    ScriptFailed(Untrusted),
    /// This URL was not loaded.
    LoadFailed(Untrusted, LoadError),
    /// The image at this URL is shown as broken, for this reason.
    BrokenImage(Untrusted, Untrusted),
    /// The iframe for this URL is of another origin, and is left empty.
    FrameBlocked(Untrusted),
    /// The page asked to go to this URL, and stays, for this reason.
    NavigationFailed(Untrusted, Untrusted),
    /// The document is shown in part, for this reason.
    Incomplete(Untrusted),
    /// The picture lacks this, for a reason that is not the page's fault.
    Missing(Untrusted),
    /// This many reports were dropped at a bound. Console messages are dropped before errors.
    Omitted(u64),
    /// The page asked for this, which the engine does not do. Each is reported once.
    Unsupported(Untrusted),
}

impl Report {
    /// Whether it tells of something that went wrong. Of the console, only `console.error` does.
    pub fn is_error(&self) -> bool {
        !matches!(
            self,
            Self::Console(Level::Debug | Level::Info | Level::Warning, _) | Self::Omitted(_)
        )
    }
}

/// The severity of a console message.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Message)]
#[non_exhaustive]
pub enum Level {
    /// `console.debug`.
    Debug,
    /// `console.log` and `console.info`.
    Info,
    /// `console.warn`.
    Warning,
    /// `console.error`.
    Error,
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Console(_, text) => write!(f, "console: {text}"),
            Self::ScriptFailed(reason) => write!(f, "a script failed: {reason}"),
            Self::LoadFailed(url, error) => write!(f, "{url} was not loaded: {error}"),
            Self::BrokenImage(url, reason) => write!(f, "the image {url} is broken: {reason}"),
            Self::FrameBlocked(url) => write!(f, "the cross-origin iframe {url} is left empty"),
            Self::NavigationFailed(url, reason) => {
                write!(f, "the page did not go on to {url}: {reason}")
            }
            Self::Incomplete(reason) => write!(f, "the document is shown in part: {reason}"),
            Self::Missing(what) => write!(f, "the picture lacks {what}"),
            Self::Unsupported(what) => write!(f, "the page uses {what}, which is not supported"),
            Self::Omitted(1) => f.write_str("1 more report was left out"),
            Self::Omitted(count) => write!(f, "{count} more reports were left out"),
        }
    }
}
