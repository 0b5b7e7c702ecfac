//! A renderer's links to the broker.

use std::time::Duration;

use ipc_core::{Protocol, Unconnected, Untrusted};
use url::Url;

use super::{MAX_IMAGE, MAX_TEXT, fonts, loading, local_storage, page_cookies, painting};
use crate::{
    Document, Encoded, Image, Input, Navigation, PageState, Presentation, Printout, Refusal, Report,
};

/// Bytes in a page's request to navigate, a form's data included.
const MAX_NAVIGATION: usize = 512 << 10;

/// Bytes in a document's description: the embedder's text, and room for a response's URL and head.
const MAX_DOCUMENT: usize = Presentation::MAX_TEXT + (4 << 20);

/// One document's life. A renderer shows no second one.
#[derive(Protocol)]
#[protocol(Broker, Renderer, states(Blank = Broker, Showing = Renderer), max_shared = Printout::MAX_BYTES)]
pub enum Rendering {
    /// Hands over the document, and with it the right to ask for other links.
    #[step(Blank => Showing, max_size = MAX_DOCUMENT)]
    Load {
        /// What to show.
        document: Document,
        /// The link on which to ask.
        grants: Unconnected<granting::Renderer>,
    },
    /// Passes on what the user did.
    #[call(Showing, from = Broker, max_reply = 0)]
    Input(Input),
    /// Gives up on all that is loading, and paints what has arrived.
    #[notice(Showing)]
    Stop,
    /// The compositor has a new scene.
    #[step(Showing, max_size = MAX_TEXT)]
    Painted(PageState),
    /// Tells of something that went wrong, or of the console.
    #[step(Showing, max_size = MAX_TEXT)]
    Report(Report),
    /// Follows a link, submits a form, or sets `location`. It is answered only if the page stays,
    /// and until then the page has not settled.
    #[call(Showing, max_size = MAX_NAVIGATION, max_reply = 0)]
    Navigate(Navigation),
    /// Asks the embedder for a new tab.
    #[step(Showing, max_size = MAX_TEXT)]
    OpenWindow(Url),
    /// There is no document to show, for this reason.
    #[step(Showing => End, max_size = MAX_TEXT)]
    Failed(Refusal),
    /// Scripts are running, and one is stuck if the renderer uses this much more processor time before
    /// its next message. `None` means that they have returned.
    #[step(Showing)]
    ScriptDeadline(Option<Duration>),
    /// Gives the PDF that was asked for in place of frames.
    #[step(Showing, max_size = MAX_TEXT)]
    Printed(Printout),
}

impl Granting {
    /// Links of one kind that a renderer gets in its life. It asks again when a service has died.
    ///
    /// A service closes a link on which the renderer misbehaves, and asking for more ends the tab.
    pub const PER_KIND: u8 = 8;

    /// Images that a renderer asks to have decoded at once. As many calls are left for links.
    pub const DECODES: usize = 8;

    /// Descriptors that a renderer can leave unread on any one of its links.
    pub const UNREAD: usize = 16;
}

/// How a renderer gets its other links, each when it first needs it, and has images decoded.
///
/// The broker binds each link to the renderer's identity. It refuses a call by dropping it.
#[derive(Protocol)]
#[protocol(Renderer, Broker, max_calls = 2 * Granting::DECODES, max_shared = MAX_IMAGE)]
pub enum Granting {
    /// Subresources and scripts' requests.
    #[call(reply = Unconnected<loading::Client>, max_size = 0)]
    Loader,
    /// `document.cookie`. Only a page from the web has any.
    #[call(reply = Unconnected<page_cookies::Client>, max_size = 0)]
    Cookies,
    /// `localStorage`. Only a page from the web has any.
    #[call(reply = Unconnected<local_storage::Client>, max_size = 0)]
    Storage,
    /// The system's fonts.
    #[call(reply = Unconnected<fonts::Client>, max_size = 0)]
    Fonts,
    /// An empty scene, in place of any earlier one.
    #[call(reply = Unconnected<painting::Renderer>, max_size = 0)]
    Compositor,
    /// Has a fresh decoder decode an image, or gives the reason why it is broken. The call waits
    /// while the tab has `Bounds::decoders` decoders running.
    #[call(reply = Result<Image, Untrusted>, max_size = MAX_TEXT)]
    Decode(Encoded),
}
