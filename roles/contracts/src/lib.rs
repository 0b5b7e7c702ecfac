//! The engine's protocols and the values in them. Every role depends on this, and on no other role.

#![forbid(unsafe_code)]

mod cookies;
mod fetch;
mod geometry;
mod headers;
mod identity;
mod load;
mod page;
mod protocols;
mod settings;
mod storage;
mod web_url;

pub use cookies::{CookieError, CookieSource, Relation};
pub use fetch::{Body, FetchError, HttpVersion, INLINE_LIMIT, NetBody, Request, Response};
pub use geometry::{BadSize, Point, Size};
pub use headers::{Headers, Method};
pub use identity::{BadZoneName, Identity, Origin, Zone};
pub use load::{Credentials, LoadError, Loaded, Mode, Opaque, Subrequest};
pub use page::{Document, Framing, Input, Level, Navigation, PageState, Progress, Report};
pub use protocols::*;
pub use settings::{BadResolve, NetSettings, Resolve};
pub use storage::{Quotas, StorageError};
pub use web_url::{NotWebUrl, WebUrl};
