//! The prelude: the engine's own JavaScript, as ES modules that no page can import.
//!
//! `hooks.js` and what it imports are evaluated at the start, and any other module when a page first
//! uses it. Only a module of the prelude has a name that starts with [`PREFIX`], and only such an
//! importer is given another.

use std::rc::Rc;

use rquickjs::{Ctx, Exception, Module, Object, Result};

use crate::natives;
use crate::page::Page;

/// What the names of the prelude's modules start with. No URL does.
const PREFIX: &str = "<prelude>/";

/// The module whose default export holds the natives.
const NATIVE: &str = "native";

macro_rules! sources {
    ($($file:literal,)*) => { &[$(($file, include_str!(concat!("js/", $file)))),*] };
}

/// Each file in `js/`, and its text.
const SOURCES: &[(&str, &str)] = sources![
    "abort.js",
    "attributes.js",
    "base.js",
    "blobs.js",
    "boxes.js",
    "canvas-paths.js",
    "canvas-pixels.js",
    "canvas.js",
    "click.js",
    "clone.js",
    "console.js",
    "crypto.js",
    "custom.js",
    "date.js",
    "document.js",
    "documents.js",
    "elements.js",
    "encoding.js",
    "event-classes.js",
    "events.js",
    "fetch.js",
    "form-data.js",
    "forms.js",
    "geometry.js",
    "history.js",
    "hooks.js",
    "images.js",
    "intl/dates.js",
    "intl/index.js",
    "intl/locales.js",
    "intl/methods.js",
    "intl/numbers.js",
    "intl/options.js",
    "intl/patterns.js",
    "intl/phrases.js",
    "intl/tables.js",
    "intl/text.js",
    "messages.js",
    "mutations.js",
    "nodes.js",
    "performance.js",
    "range.js",
    "reflect.js",
    "sheets.js",
    "storage.js",
    "style.js",
    "svg.js",
    "tables.js",
    "tags.js",
    "timers.js",
    "traversal.js",
    "url.js",
    "window.js",
    "wrappers.js",
    "xhr.js",
    "xpath.js",
];

/// Whether the script or module of this name is part of the prelude.
pub(crate) fn owns(name: &str) -> bool {
    name.starts_with(PREFIX)
}

/// The name of the module that one of the prelude's imports as `specifier`. Folders are one deep.
pub(crate) fn resolve(importer: &str, specifier: &str) -> String {
    match (specifier.strip_prefix("./"), importer.rsplit_once('/')) {
        (Some(file), Some((folder, _))) => format!("{folder}/{file}"),
        _ => format!("{PREFIX}{}", specifier.trim_start_matches("../")),
    }
}

/// Compiles the module `name`, which [`resolve`] gave.
pub(crate) fn declare<'js>(ctx: &Ctx<'js>, page: &Rc<Page>, name: &str) -> Result<Module<'js>> {
    let file = name.trim_start_matches(PREFIX);
    if file == NATIVE {
        let module = Module::declare(ctx.clone(), name, "export default import.meta.native")?;
        module.meta()?.set(NATIVE, natives::all(ctx, page)?)?;
        return Ok(module);
    }
    match SOURCES.iter().find(|(known, _)| *known == file) {
        Some((_, text)) => Module::declare(ctx.clone(), name, *text),
        None => Err(Exception::throw_type(ctx, &format!("{file} is not in the prelude"))),
    }
}

/// Evaluates a module at once, unless that has been done, and gives its exports.
pub(crate) fn load<'js>(ctx: &Ctx<'js>, page: &Page, specifier: &str) -> Result<Object<'js>> {
    // QuickJS must not link a module that it is evaluating. A page could bring that about, from a
    // builtin that it has replaced.
    if page.is_loading_prelude.replace(true) {
        return Err(Exception::throw_type(ctx, &format!("{specifier} is needed too early")));
    }
    // Only an import finds a module that is already there.
    let importer = format!("export * from {specifier:?}");
    let exports = Module::declare(ctx.clone(), PREFIX, importer).and_then(|importer| {
        let (importer, evaluation) = importer.eval()?;
        evaluation.result::<()>().transpose()?;
        importer.namespace()
    });
    page.is_loading_prelude.set(false);
    exports
}
