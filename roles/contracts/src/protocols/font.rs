//! The links that the font service serves.

use ipc_core::capability::SealedBytes;
use ipc_core::{Message, Protocol, Unconnected};

/// The most bytes in a request, whose only text is a family's name or a language tag.
const MAX_QUESTION: usize = 1 << 10;

/// The broker's link to the font service.
#[derive(Protocol)]
#[protocol(Broker, Font, states(Serving = Broker))]
pub enum FontControl {
    /// Serves a renderer on this link.
    #[step(Serving)]
    Admit(Unconnected<fonts::Server>),
}

/// A renderer's link to the font service. No path travels on it.
#[derive(Protocol)]
#[protocol(max_calls = 1)]
pub enum Fonts {
    /// Gives the nearest face of a family, or of one that stands in for it.
    #[call(reply = Option<Face>, max_size = MAX_QUESTION)]
    Find {
        /// What the page asked for.
        family: Family,
        /// The text's style.
        style: FontStyle,
    },
    /// Gives the best face that has a character.
    #[call(reply = Option<Face>, max_size = MAX_QUESTION)]
    FallBack {
        /// A character that none of the text's own families has.
        character: char,
        /// The text's language tag, or nothing. It chooses among the regional forms of Han.
        language: String,
        /// The text's style.
        style: FontStyle,
    },
    /// Gives up to [`Fonts::PIECE`] bytes of a file, while [`Fonts::BUDGET`] lasts.
    #[call(reply = Option<SealedBytes>, max_size = MAX_QUESTION)]
    Read {
        /// The [number](FontFile::number) of a face's file.
        file: u32,
        /// The first byte.
        offset: u32,
    },
}

impl Fonts {
    /// The most bytes in one read. A font that fits, such as Noto Color Emoji at 11 MB, is used in
    /// place by the renderer. The service copies this much quickly enough not to hold up other
    /// links.
    pub const PIECE: u32 = 16 << 20;

    /// Bytes that one link may read in its life, since a renderer can keep them all.
    pub const BUDGET: u32 = 128 << 20;
}

/// An entry of CSS's `font-family`.
#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord, Message)]
pub enum Family {
    /// A name, in any ASCII case.
    Named(String),
    /// A keyword.
    Generic(Generic),
}

/// CSS's generic families.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Message)]
#[expect(missing_docs, reason = "CSS defines them")]
pub enum Generic {
    Serif,
    SansSerif,
    Monospace,
    Cursive,
    Fantasy,
    SystemUi,
}

/// What chooses a face within a family.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Message)]
pub struct FontStyle {
    /// As in CSS: 400 is regular, and the default.
    pub weight: u16,
    /// Whether it is italic or oblique.
    pub is_italic: bool,
}

impl Default for FontStyle {
    fn default() -> Self {
        Self { weight: 400, is_italic: false }
    }
}

/// One face of an installed font.
#[derive(Debug, Clone, PartialEq, Message)]
pub struct Face {
    /// The family's own name.
    pub family: String,
    /// Where its data is. The faces of a collection share a file.
    pub file: FontFile,
    /// Its place in that file.
    pub index: u32,
    /// How tall its lines are.
    pub metrics: FontMetrics,
}

/// A file that one link may read.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Message)]
pub struct FontFile {
    /// The file's number on this link. Each link has its own numbering, so it reveals nothing about
    /// other pages.
    pub number: u32,
    /// In bytes.
    pub length: u32,
}

impl FontFile {
    /// Bytes in the largest file that is offered. A CJK collection has about 20 MB.
    pub const MAX_LENGTH: u32 = 64 << 20;
}

/// A face's vertical metrics, in ems.
#[derive(Debug, Clone, Copy, PartialEq, Message)]
pub struct FontMetrics {
    /// Above the baseline.
    pub ascent: f32,
    /// Below the baseline.
    pub descent: f32,
    /// Between one line's descent and the next one's ascent.
    pub line_gap: f32,
}
