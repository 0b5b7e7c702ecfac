//! Timers, the console, cookies, storage, navigation, and scripts that scripts insert.

use std::rc::Rc;
use std::time::Duration;

use blitz_dom::NodeId;
use contracts::{Framing, HistoryStep, Level, Report, StorageError};
use rquickjs::{Ctx, Object, Value};
use url::{Position, Url};

use super::{Refusal, Text, define};
use crate::dom::Handle;
use crate::interpreter::run_script;
use crate::page::{Activation, Page, text};
use crate::queue::{Lane, ScriptKind, Source};
use crate::{Storage, prelude};

/// Windows that one page may ask for. The embedder has to answer each.
const MAX_WINDOWS: usize = 16;

/// Default actions of `click()` and `submit()` in one turn. Each may be a navigation.
const MAX_ACTIVATIONS: usize = 64;

pub(super) fn define<'js>(native: &Object<'js>, page: &Rc<Page>) -> rquickjs::Result<()> {
    define!(native, ctx, page, {
        fn load(specifier: Text) {
            prelude::load(&ctx, &page, &specifier)?
        }
        fn uncaught(error: Value<'js>) {
            page.errors.uncaught(&ctx, &page, error)
        }
        fn log(method: Text, line: Text) {
            page.report(Report::Console(level(&method), text(line.0)))
        }
        fn unsupported(feature: Text) {
            page.report_unsupported(&feature)
        }
        fn defineElement(tag: Text) {
            page.dom.borrow_mut().define(&tag)?
        }
        fn hasQuirks() {
            page.has_quirks
        }
        fn scale() {
            f64::from(page.scale.get())
        }
        fn isFullPage() {
            matches!(page.framing, Framing::FullPage | Framing::Sheets)
        }
        fn watchLayout() {
            page.watches_layout.set(true);
            page.note_layout()
        }
        fn loadImage(image: Handle) {
            let image = page.dom.borrow().element(image)?;
            page.host.borrow_mut().load_image(image)
        }
        fn startScript(script: Handle, is_async: bool, is_written: bool) {
            start_script(&ctx, &page, script, is_async, is_written)?
        }

        fn startTimer(milliseconds: i32, repeats: bool) {
            let delay = Duration::from_millis(milliseconds.try_into().unwrap_or(0));
            page.timers.borrow_mut().start(page.now.get(), delay, repeats)
        }
        fn elapsed() {
            page.elapsed().as_secs_f64() * 1e3
        }
        fn stopTimer(id: u32) {
            page.timers.borrow_mut().stop(id)
        }

        fn cookies() {
            page.host.borrow_mut().cookies()
        }
        fn setCookie(line: Text) {
            page.host.borrow_mut().set_cookie(line.0)
        }

        fn hasStorage() {
            page.host.borrow_mut().storage().is_some()
        }
        fn item(key: Text) {
            store(&page, |storage| storage.get(key.0))?
        }
        fn setItem(key: Text, value: Text) {
            store(&page, |storage| storage.set(key.0, value.0))?
        }
        fn removeItem(key: Text) {
            store(&page, |storage| storage.remove(key.0))?
        }
        fn clearItems() {
            store(&page, |storage| storage.clear())?
        }
        fn keys() {
            store(&page, |storage| storage.keys())?
        }

        fn location() {
            page.url.borrow().to_string()
        }
        fn navigate(reference: Text, replaces: bool) {
            let mut url = destination(&page, &reference)?;
            if let Some(fragment) = url.fragment().filter(|_| page.is_here(&url)) {
                page.move_to(Some(fragment));
                let mut loaded = page.loaded_url.clone();
                loaded.set_fragment(Some(fragment));
                url = loaded;
            }
            let history = if replaces { HistoryStep::Replace } else { HistoryStep::Push };
            page.turn.borrow_mut().navigation = Some((url, history));
        }
        fn reload() {
            let mut url = page.url.borrow().clone();
            url.set_fragment(None);
            page.turn.borrow_mut().navigation = Some((url, HistoryStep::Reload));
        }
        fn rewriteUrl(reference: Text) {
            let url = page.resolve(&reference).filter(|url| may_rewrite(&page.loaded_url, url));
            let refusal = || Refusal::Dom("SecurityError", "the page may not take that URL".into());
            *page.url.borrow_mut() = url.ok_or_else(refusal)?
        }
        fn openWindow(reference: Text) {
            let url = destination(&page, &reference)?;
            if page.windows_opened.get() == MAX_WINDOWS {
                page.report_unsupported(&format!("more than {MAX_WINDOWS} calls of `window.open`"));
                return Ok(());
            }
            page.windows_opened.update(|count| count + 1);
            page.host.borrow_mut().open_window(url);
        }
        fn activate(element: Handle, submits: bool) {
            let node = page.dom.borrow().element(element)?;
            let activations = &mut page.turn.borrow_mut().activations;
            if activations.len() == MAX_ACTIVATIONS {
                let excess = format!("more than {MAX_ACTIVATIONS} clicks or submissions at once");
                page.report_unsupported(&excess);
                return Ok(());
            }
            let activation = if submits { Activation::Submit } else { Activation::Click };
            activations.push(activation(node));
        }
    });
    Ok(())
}

fn level(method: &str) -> Level {
    match method {
        "debug" | "trace" => Level::Debug,
        "warn" => Level::Warning,
        "error" => Level::Error,
        _ => Level::Info,
    }
}

fn destination(page: &Page, reference: &str) -> Result<Url, Refusal> {
    page.resolve(reference)
        .ok_or_else(|| Refusal::Dom("SyntaxError", format!("{reference} is not a URL")))
}

/// Whether a document from `loaded` may show `url` as its own.
fn may_rewrite(loaded: &Url, url: &Url) -> bool {
    let fixed = match loaded.scheme() {
        "http" | "https" => Position::BeforePath,
        "file" => Position::AfterPath,
        _ => Position::AfterQuery,
    };
    loaded[..fixed] == url[..fixed]
}

fn store<T>(
    page: &Page,
    action: impl FnOnce(&mut dyn Storage) -> Result<T, StorageError>,
) -> Result<T, Refusal> {
    let mut host = page.host.borrow_mut();
    let refusal = || Refusal::Dom("SecurityError", "this page has no storage".into());
    action(host.storage().ok_or_else(refusal)?).map_err(|error| match error {
        StorageError::Quota(_) => Refusal::Dom("QuotaExceededError", error.to_string()),
        StorageError::Failed(_) => Refusal::Dom("UnknownError", error.to_string()),
    })
}

/// The text of a script element, unless it has left the document.
pub(crate) fn inline_source(page: &Page, node: NodeId) -> Option<Source> {
    let dom = page.dom.borrow();
    let text = dom.document().get_node(node).filter(|it| it.flags.is_in_document())?.text_content();
    Some(Source { name: "inline script".into(), text, is_opaque: false })
}

fn start_script(
    ctx: &Ctx<'_>,
    page: &Page,
    script: Handle,
    is_async: bool,
    is_written: bool,
) -> Result<(), Refusal> {
    let dom = page.dom.borrow();
    let node = dom.element(script)?;
    let kind = dom.document().tree()[node].element_data().and_then(ScriptKind::of);
    let src = dom.attribute(node, "src");
    drop(dom);
    if kind != Some(ScriptKind::Classic) {
        match (kind, inline_source(page, node)) {
            (Some(ScriptKind::ImportMap), Some(source)) => page.add_import_map(&source.text),
            (Some(ScriptKind::Module), _) if is_async => page.load_module(node, Lane::Async),
            (Some(ScriptKind::Module), _) => page.load_module(node, Lane::Ordered),
            _ => {}
        }
        return Ok(());
    }
    let Some(src) = src else {
        let source = inline_source(page, node);
        return Ok(source.map_or(Ok(()), |source| run_script(ctx, page, node, source))?);
    };
    let lane = match (is_async, is_written) {
        (true, _) => Lane::Async,
        (false, true) => Lane::Blocking,
        (false, false) => Lane::Ordered,
    };
    let Some(load) = page.load_script(node, &src, lane) else { return Ok(()) };
    if lane == Lane::Blocking {
        let written = &mut page.turn.borrow_mut().written;
        page.queue.borrow_mut().hold_next(*written, load);
        *written += 1;
    } else {
        page.queue.borrow_mut().hold(lane, load);
    }
    Ok(())
}
