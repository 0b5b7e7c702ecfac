//! Reports errors that no script catches, and any that comes from a missing API. The details of an
//! opaque script's error are hidden.

use std::cell::{Cell, RefCell};
use std::fmt::Write;

use rquickjs::function::This;
use rquickjs::{Coerced, Ctx, Filter, FromJs, Function, Null, Object, Value};

use crate::interpreter::call;
use crate::missing::{Place, Sources};
use crate::page::{Page, failure};
use crate::prelude;
use crate::queue::Source;

/// All that a page hears of an opaque script's error, as in browsers.
const MUTED: &str = "Script error.";

#[derive(Debug, Default)]
pub(crate) struct Errors {
    pub(crate) sources: Sources,
    opaque_names: RefCell<Vec<String>>,
    /// The name of the opaque script that this turn has run.
    opaque_turn: RefCell<Option<String>>,
    /// An error in an `error` listener must not fire another.
    is_announcing: Cell<bool>,
    may_be_out_of_memory: Cell<bool>,
}

impl Errors {
    pub(crate) fn begin(&self, source: &Source) {
        self.sources.keep(&source.name, &source.text);
        if source.is_opaque {
            self.opaque_turn.replace(Some(source.name.clone()));
            self.opaque_names.borrow_mut().push(source.name.clone());
        }
    }

    /// Gives whether an allocation may have failed during the turn.
    pub(crate) fn finish_turn(&self) -> bool {
        self.opaque_turn.take();
        self.may_be_out_of_memory.take()
    }

    /// Looks at an error that has just been made at `site`, before the page can catch it.
    pub(crate) fn made(&self, page: &Page, error: &Value<'_>, site: &Object<'_>) -> Option<()> {
        let (ctx, error) = (error.ctx(), error.as_exception()?);
        // QuickJS gives its own errors a message. Any other would be looked for in the page's getters.
        error.own_keys::<String>(Filter::new().string()).flatten().find(|key| key == "message")?;
        let message: rquickjs::String = ignoring_failure(ctx, error.get("message"))?;
        let place = ignoring_failure(ctx, place_of(site))??;
        let api = self.sources.missing_api(&message.to_string().ok()?, &place)?;
        let opaque_script = self
            .opaque_turn
            .borrow()
            .clone()
            .or_else(|| self.opaque_names.borrow().contains(&place.file).then_some(place.file));
        page.report_unsupported(&match opaque_script {
            Some(script) => format!("an API in the opaque script {script}"),
            None => format!("`{api}` in a script"),
        });
        Some(())
    }

    /// Fires the page's `error` event, and then reports the exception to the embedder unless the
    /// page cancels the event.
    pub(crate) fn uncaught<'js>(&self, ctx: &Ctx<'js>, page: &Page, error: Value<'js>) {
        if page.watchdog.has_tripped() {
            return;
        }
        let description = self.describe(ctx, &error);
        let mut is_wanted = true;
        if !self.is_announcing.replace(true) {
            let answer = match &description {
                Ok((message, _)) => call(ctx, "error", (message, error)),
                Err(_) => call(ctx, "error", (MUTED, Null)),
            };
            is_wanted = ignoring_failure(ctx, answer).unwrap_or(true);
            self.is_announcing.set(false);
        }
        if is_wanted && !page.watchdog.has_tripped() {
            page.report(failure(description.map_or_else(muted, |(text, place)| text + &place)));
        }
    }

    /// The same for a rejection that has no handler.
    pub(crate) fn unhandled<'js>(
        &self,
        ctx: &Ctx<'js>,
        page: &Page,
        promise: Value<'js>,
        reason: Value<'js>,
    ) {
        let (message, place) = match self.describe(ctx, &reason) {
            Ok(description) => description,
            Err(script) => return page.report(failure(muted(script))),
        };
        let is_wanted = ignoring_failure(ctx, call(ctx, "rejection", (promise, reason)));
        if is_wanted.unwrap_or(true) && !page.watchdog.has_tripped() {
            page.report(failure(format!("unhandled rejection: {message}{place}")));
        }
    }

    /// Gives the message and the place, or else the name of the opaque script that threw.
    fn describe<'js>(
        &self,
        ctx: &Ctx<'js>,
        error: &Value<'js>,
    ) -> Result<(String, String), String> {
        // With no room for an error, QuickJS throws null.
        let is_out_of_memory = error.is_null() || error.is_uncatchable_error();
        self.may_be_out_of_memory.update(|was| was || is_out_of_memory);
        // Do not inspect an opaque script's error: that could run one of the page's getters.
        if let Some(name) = &*self.opaque_turn.borrow() {
            return Err(name.clone());
        }
        if error.is_null() {
            return Ok(("out of memory, or it threw null".into(), String::new()));
        }
        let stack = error.as_object().and_then(|error| ignoring_failure(ctx, error.get("stack")));
        let stack: String = stack.unwrap_or_default();
        let place = stack.lines().next().unwrap_or_default().trim();
        if let Some(name) = self.opaque_names.borrow().iter().find(|name| place.contains(*name)) {
            return Err(name.clone());
        }
        let message = ignoring_failure(ctx, error.get::<Coerced<rquickjs::String>>())
            .and_then(|message| ignoring_failure(ctx, message.to_string_lossy()))
            .unwrap_or_else(|| "an error that cannot be shown".into());
        Ok((message, if place.is_empty() { String::new() } else { format!(", {place}") }))
    }
}

fn muted(script: String) -> String {
    format!("{script} threw, and is opaque, so the error is hidden")
}

fn ignoring_failure<T>(ctx: &Ctx<'_>, outcome: rquickjs::Result<T>) -> Option<T> {
    outcome.inspect_err(|_| drop(ctx.catch())).ok()
}

/// Calls a method of one of QuickJS's `CallSite`s.
fn ask<'js, T: FromJs<'js>>(site: &Object<'js>, method: &str) -> rquickjs::Result<Option<T>> {
    site.get::<_, Function>(method)?.call((This(site.clone()),))
}

/// `None` unless the site is in the page's own code.
fn place_of(site: &Object<'_>) -> rquickjs::Result<Option<Place>> {
    let file = ask::<String>(site, "getFileName")?.filter(|file| !prelude::owns(file));
    let number = |method| ask::<f64>(site, method).map(|it| it.unwrap_or_default() as usize);
    let (line, column) = (number("getLineNumber")?, number("getColumnNumber")?);
    Ok(file.map(|file| Place { file, line, column }))
}

/// An error's `stack`: the frames of the page's own code.
pub(crate) fn stack_trace(sites: &[Object<'_>]) -> rquickjs::Result<String> {
    let mut trace = String::new();
    for site in sites {
        if let Some(Place { file, line, .. }) = place_of(site)? {
            let function = ask::<Coerced<String>>(site, "getFunctionName")?;
            let function = function.as_deref().map_or("<anonymous>", String::as_str);
            let _ = writeln!(trace, "    at {function} ({file}:{line})");
        }
    }
    Ok(trace)
}
