//! The natives: the Rust functions that the prelude's JavaScript calls. Each is safe to call with
//! any arguments.

mod bytes;
mod canvas;
mod dom;
mod fetch;
mod intl;
mod sheets;
mod svg;
mod url;
mod window;

use std::ops::Deref;
use std::rc::Rc;

use base64::prelude::{BASE64_STANDARD, Engine};
use rquickjs::{Coerced, Ctx, Exception, FromJs, Object, Value};

pub(crate) use self::canvas::within_limits;
pub(crate) use self::dom::lay_out;
pub(crate) use self::fetch::response;
pub(crate) use self::intl::Zones;
pub(crate) use self::window::inline_source;
use crate::page::Page;
use crate::watchdog::Overrun;

/// Why a native throws.
#[derive(Debug)]
pub(crate) enum Refusal {
    /// A `DOMException` with this name and message.
    Dom(&'static str, String),
    Type(String),
    Range(String),
    /// No script can catch this.
    Stopped(Overrun),
    Interpreter(rquickjs::Error),
}

impl From<rquickjs::Error> for Refusal {
    fn from(error: rquickjs::Error) -> Self {
        Self::Interpreter(error)
    }
}

/// Runs a native's body, after checking the watchdog. Some natives are slow, and QuickJS would make
/// thousands of calls before it checked for an interrupt itself.
fn attempt<T>(
    ctx: &Ctx<'_>,
    page: &Page,
    body: impl FnOnce() -> Result<T, Refusal>,
) -> rquickjs::Result<T> {
    let outcome =
        if page.watchdog.has_tripped() { Err(Refusal::Stopped(Overrun::Time)) } else { body() };
    outcome.map_err(|refusal| match refusal {
        Refusal::Dom(name, message) => Exception::throw_dom(ctx, name, &message),
        Refusal::Type(message) => Exception::throw_type(ctx, &message),
        Refusal::Range(message) => Exception::throw_range(ctx, &message),
        Refusal::Stopped(overrun) => {
            page.watchdog.trip(overrun);
            Exception::throw_internal(ctx, "stopped")
        }
        Refusal::Interpreter(error) => error,
    })
}

/// Adds functions to the object `$native`. Their bodies may use `?`, `$ctx` and `$page`.
macro_rules! define {
    ($native:ident, $ctx:ident, $page:ident, {
        $(fn $name:ident($($argument:ident: $kind:ty),*) $body:block)*
    }) => {$({
        let $page = std::rc::Rc::clone($page);
        let function = move |$ctx: rquickjs::Ctx<'js>, $($argument: $kind),*| {
            $crate::natives::attempt(&$ctx, &$page, || Ok($body))
        };
        $native.set(stringify!($name), rquickjs::Function::new($native.ctx().clone(), function))?;
    })*};
}
use define;

/// Any value as a string. It is converted before a native's body starts, as that can run a script.
#[derive(Debug)]
struct Text(String);

impl<'js> FromJs<'js> for Text {
    fn from_js(_: &Ctx<'js>, value: Value<'js>) -> rquickjs::Result<Self> {
        value.get::<Coerced<rquickjs::String>>()?.to_string_lossy().map(Self)
    }
}

impl Deref for Text {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

/// Bytes, which come as Base64, since only unsafe code can read a typed array.
#[derive(Debug)]
struct Bytes(Vec<u8>);

impl<'js> FromJs<'js> for Bytes {
    fn from_js(ctx: &Ctx<'js>, value: Value<'js>) -> rquickjs::Result<Self> {
        let bytes = BASE64_STANDARD.decode(value.get::<Text>()?.0);
        bytes.map(Self).map_err(|_| Exception::throw_type(ctx, "the bytes are not in Base64"))
    }
}

pub(crate) fn all<'js>(ctx: &Ctx<'js>, page: &Rc<Page>) -> rquickjs::Result<Object<'js>> {
    // With no prototype, a page's getter on `Object.prototype` can never be handed this object.
    let native = Object::new(ctx.clone())?;
    native.set_prototype(None)?;
    bytes::define(&native, page)?;
    canvas::define(&native, page)?;
    dom::define(&native, page)?;
    fetch::define(&native, page)?;
    sheets::define(&native, page)?;
    svg::define(&native, page)?;
    intl::define(&native, page)?;
    url::define(&native, page)?;
    window::define(&native, page)?;
    Ok(native)
}
