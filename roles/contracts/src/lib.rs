//! The engine's protocols and the values in them. Every role depends on this, and on no other role.

#![forbid(unsafe_code)]

mod confinement;
mod content_type;
mod cookies;
pub mod display_list;
mod fetch;
mod geometry;
pub mod header_syntax;
mod headers;
mod identity;
mod installed;
mod load;
mod locale;
mod page;
mod paper;
mod presentation;
mod protocols;
mod proxy;
mod settings;
mod stalls;
mod storage;
mod svg;
mod web_url;

pub use confinement::{PAGE_MEMORY, page_policy};
pub use content_type::ContentType;
pub use cookies::{CookieError, CookieSource, Relation};
pub use fetch::{Body, FetchError, HttpVersion, INLINE_LIMIT, NetBody, Request, Response};
pub use geometry::{BadSize, Point, Size};
pub use headers::{AddedHeaders, Headers, Method};
pub use identity::{BadZoneName, Identity, Origin, Zone};
pub use installed::installed;
pub use load::{
    Credentials, Destination, LoadError, Loaded, MAX_BODY, MAX_IFRAMES, Mode, Opaque, Redirects,
    Subrequest,
};
pub use locale::{BadLocale, BadTimeZone, Locale, TimeZone};
pub use page::{
    Document, Framing, HistoryStep, Input, Level, Navigation, PageState, Printout, Progress,
    Refusal, Report,
};
pub use paper::{BadPaper, Paper};
pub use presentation::{BadScale, Presentation, Scale, scaled, scaled_side};
pub use protocols::*;
pub use proxy::{BadProxy, Proxy, is_local_name};
pub use settings::{BadResolve, NetSettings, Resolve};
pub use stalls::{STALL_TIMEOUT, link_limits, service_links};
pub use storage::{Quotas, StorageError};
pub use svg::{Sides, Svg, SvgFace, SvgFont, SvgFonts, SvgGap, SvgText};
pub use web_url::{NotWebUrl, WebUrl};
