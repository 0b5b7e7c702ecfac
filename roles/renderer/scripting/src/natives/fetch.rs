//! `fetch`'s request on its way out, and as much of the response as a script may see.

use std::rc::Rc;

use contracts::{Body, Credentials, Headers, LoadError, Method, Mode, Redirects, Subrequest};
use http::{HeaderName, HeaderValue, StatusCode};
use rquickjs::convert::List;
use rquickjs::{ArrayBuffer, Ctx, Object};
use url::{Position, Url};

use super::{Bytes, Refusal, Text, define};
use crate::Download;
use crate::page::{Page, Waiter};

/// Unanswered calls of `fetch`, after which it fails. The renderer holds the request of each.
const MAX_LOADS: usize = 256;

/// Bytes in a request's URL, headers and body, which all travel in one message.
const MAX_REQUEST: usize = 256 << 10;

/// Headers in a request.
const MAX_HEADERS: usize = 256;

pub(super) fn define<'js>(native: &Object<'js>, page: &Rc<Page>) -> rquickjs::Result<()> {
    define!(native, ctx, page, {
        fn fetch(init: Object<'js>) {
            let request = request(&page, &init)?;
            let is_fetch = |waiter: &&Waiter| matches!(waiter, Waiter::Fetch(_));
            if page.loads.borrow().values().filter(is_fetch).count() >= MAX_LOADS {
                return Err(Refusal::Type(format!("{MAX_LOADS} requests are already waiting")));
            }
            page.load(Waiter::Fetch(request.url.clone()), request).0
        }
    });
    Ok(())
}

fn invalid(what: &str) -> Refusal {
    Refusal::Type(format!("the request's {what} is not valid"))
}

fn too_large() -> Refusal {
    Refusal::Type(format!("the request is over {} KiB or {MAX_HEADERS} headers", MAX_REQUEST >> 10))
}

/// Fetch puts these methods in upper case, and leaves any other as it was written.
fn normalised(method: &str) -> &str {
    let usual = ["DELETE", "GET", "HEAD", "OPTIONS", "POST", "PUT"];
    usual.into_iter().find(|usual| usual.eq_ignore_ascii_case(method)).unwrap_or(method)
}

fn request(page: &Page, init: &Object<'_>) -> Result<Subrequest, Refusal> {
    let text = |name| init.get::<_, Text>(name);
    let url = page.resolve(&text("url")?).ok_or_else(|| invalid("URL"))?;
    let method = normalised(&text("method")?).parse().map_err(|_| invalid("method"))?;
    let mode = match &*text("mode")? {
        "cors" => Mode::Cors,
        "no-cors" => Mode::NoCors,
        "same-origin" => Mode::SameOrigin,
        _ => return Err(invalid("mode")),
    };
    let credentials = match &*text("credentials")? {
        "omit" => Credentials::Omit,
        "same-origin" => Credentials::SameOrigin,
        "include" => Credentials::Include,
        _ => return Err(invalid("credentials mode")),
    };
    let redirects = match &*text("redirect")? {
        "follow" => Redirects::Follow,
        "error" => Redirects::Error,
        "manual" => Redirects::Manual,
        _ => return Err(invalid("redirect mode")),
    };
    let integrity = text("integrity")?.0;
    let body = match init.get::<_, Option<Bytes>>("bytes")? {
        Some(bytes) => Some(bytes.0),
        None => init.get::<_, Option<Text>>("text")?.map(|text| text.0.into_bytes()),
    };
    if body.is_some() && matches!(method, http::Method::GET | http::Method::HEAD) {
        return Err(Refusal::Type(format!("a {method} request cannot have a body")));
    }
    let mut size = url.as_str().len() + method.as_str().len() + body.as_ref().map_or(0, Vec::len);
    size += integrity.len();
    let mut headers = Headers::default();
    for pair in init.get::<_, rquickjs::Array>("headers")?.iter() {
        let List((name, value)): List<(Text, Text)> = pair?;
        size += name.len() + value.len();
        if size > MAX_REQUEST || headers.len() == MAX_HEADERS {
            return Err(too_large());
        }
        // A header's text stands for its bytes, one character each.
        let bytes = value.chars().map(|it| u8::try_from(it).ok()).collect::<Option<Vec<_>>>();
        let value = bytes.and_then(|bytes| HeaderValue::from_bytes(&bytes).ok());
        let header = HeaderName::try_from(name.0).ok().zip(value);
        let (name, value) = header.ok_or_else(|| invalid("header"))?;
        headers.append(name, value);
    }
    if size > MAX_REQUEST {
        return Err(too_large());
    }
    let (method, body) = (Method(method), body.map(Body::Inline));
    Ok(Subrequest {
        method,
        headers,
        body,
        mode,
        credentials,
        redirects,
        integrity,
        ..Subrequest::embed(url)
    })
}

/// What `fetch.js` makes a `Response` or an error of.
pub(crate) fn response<'js>(
    ctx: &Ctx<'js>,
    asked: &Url,
    outcome: Result<Download, LoadError>,
) -> rquickjs::Result<Object<'js>> {
    let answer = Object::new(ctx.clone())?;
    answer.set_prototype(None)?;
    match outcome {
        Err(error) => answer.set("error", error.to_string())?,
        Ok(Download::Opaque(_)) => {
            answer.set("type", "opaque")?;
            answer.set("status", 0)?;
        }
        Ok(Download::Redirect) => {
            answer.set("type", "opaqueredirect")?;
            answer.set("url", &asked[..Position::AfterQuery])?;
            answer.set("status", 0)?;
        }
        Ok(Download::Readable { url, status, headers, body }) => {
            let address = &url[..Position::AfterQuery];
            answer.set("url", address)?;
            answer.set("redirected", *address != asked[..Position::AfterQuery])?;
            answer.set("status", status)?;
            let reason = StatusCode::from_u16(status).ok().and_then(|code| code.canonical_reason());
            answer.set("statusText", reason.unwrap_or_default())?;
            let pairs = headers.iter().map(|(name, value)| {
                let text: String = value.as_bytes().iter().copied().map(char::from).collect();
                List((name.as_str(), text))
            });
            answer.set("headers", pairs.collect::<Vec<_>>())?;
            answer.set("text", &*String::from_utf8_lossy(&body))?;
            if str::from_utf8(&body).is_err() {
                answer.set("bytes", ArrayBuffer::new_copy(ctx.clone(), body)?)?;
            }
        }
    }
    Ok(answer)
}
