//! Handles errors that no script catches. The details of an opaque script's error are hidden.

use std::cell::{Cell, RefCell};
use std::fmt::Write;

use rquickjs::function::This;
use rquickjs::{Coerced, Ctx, Function, Null, Object, Value};

use crate::interpreter::call;
use crate::page::{Page, failure};
use crate::prelude;
use crate::queue::Source;

/// All that a page hears of an opaque script's error, as in browsers.
const MUTED: &str = "Script error.";

#[derive(Debug, Default)]
pub(crate) struct Errors {
    opaque_names: RefCell<Vec<String>>,
    /// The name of the opaque script that this turn has run.
    opaque_turn: RefCell<Option<String>>,
    /// An error in an `error` listener must not fire another.
    is_announcing: Cell<bool>,
    may_be_out_of_memory: Cell<bool>,
}

impl Errors {
    pub(crate) fn begin(&self, source: &Source) {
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

/// An error's `stack`: the frames of the page's own code.
pub(crate) fn stack_trace(sites: Vec<Object<'_>>) -> rquickjs::Result<String> {
    let mut trace = String::new();
    for site in sites {
        let ask = |question| -> rquickjs::Result<Option<Coerced<String>>> {
            site.get::<_, Function>(question)?.call((This(site.clone()),))
        };
        if let (Some(file), Some(line)) = (ask("getFileName")?, ask("getLineNumber")?)
            && !prelude::owns(&file)
        {
            let function = ask("getFunctionName")?.map_or("<anonymous>".into(), |name| name.0);
            let _ = writeln!(trace, "    at {function} ({}:{})", *file, *line);
        }
    }
    Ok(trace)
}
