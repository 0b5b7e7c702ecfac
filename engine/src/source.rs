//! Where a document comes from.

use std::path::PathBuf;
use std::sync::Arc;

use contracts::{Origin, WebUrl};

/// What to show. A local file is a variant of its own, so that no URL can name one.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Source {
    /// A page on the web.
    Url(WebUrl),
    /// A page on disk. It may load what is beneath its own directory, and nothing else. With
    /// [`web_resources`](crate::PageOptions::web_resources) it loads from the web instead.
    File(PathBuf),
    /// The bytes of a page. It has no cookies and no storage, and loads only absolute web URLs.
    Html(Arc<[u8]>),
    /// A page on the web that another page asked for.
    Link(Link),
}

/// A page's request for a new tab. It remembers who asked, so that `SameSite` cookies still hold.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Link {
    pub(crate) url: WebUrl,
    pub(crate) initiator: Origin,
}

impl Link {
    /// Where it leads.
    pub fn url(&self) -> &WebUrl {
        &self.url
    }
}

impl From<Link> for Source {
    fn from(link: Link) -> Self {
        Self::Link(link)
    }
}

impl Source {
    /// A page made of these bytes.
    pub fn html(html: impl AsRef<[u8]>) -> Self {
        Self::Html(html.as_ref().into())
    }
}

impl From<WebUrl> for Source {
    fn from(url: WebUrl) -> Self {
        Self::Url(url)
    }
}
