//! Gives QuickJS the modules that have been loaded. QuickJS asks for each synchronously, and cannot
//! wait for a load.
//!
//! So an `import()` that has to wait gets a stand-in module that exports `then`. That makes the
//! stand-in a thenable, which the `import()`'s promise follows to the real module.

use std::cell::RefCell;
use std::rc::Rc;

use rquickjs::loader::{ImportAttributes, Loader, Resolver};
use rquickjs::{Coerced, Context, Ctx, Exception, Function, Module, Result, Runtime, Value};
use url::Url;

use super::{Entry, Goal};
use crate::interpreter::{STACK, call};
use crate::page::Page;
use crate::{Limits, prelude};

/// What the name of a stand-in starts with. No URL does.
const STAND_IN: &str = "import #";

#[derive(Clone)]
pub(crate) struct PageModules(pub(crate) Rc<Page>);

impl Resolver for PageModules {
    fn resolve<'js>(
        &mut self,
        ctx: &Ctx<'js>,
        importer: &str,
        specifier: &str,
        attributes: Option<ImportAttributes<'js>>,
    ) -> Result<String> {
        let page = &self.0;
        if prelude::owns(importer) {
            return Ok(prelude::resolve(importer, specifier));
        }
        // An importer with no name is the event loop, which passes a URL that is already resolved.
        if importer.is_empty() {
            return Ok(specifier.into());
        }
        if attributes.is_some_and(|attributes| attributes.keys().next().is_some()) {
            return Err(Exception::throw_type(ctx, "JSON and CSS modules are not supported"));
        }
        let url = resolve(ctx, page, specifier, &base_of(page, importer))?;
        if page.modules.borrow().settled.contains(&url) {
            return Ok(url.into());
        }
        let id = page.next_id();
        page.gather(url, Goal::Import(id)).map_err(|full| Exception::throw_type(ctx, &full))?;
        Ok(format!("{STAND_IN}{}", id.0))
    }
}

impl Loader for PageModules {
    fn load<'js>(
        &mut self,
        ctx: &Ctx<'js>,
        name: &str,
        _: Option<ImportAttributes<'js>>,
    ) -> Result<Module<'js>> {
        if prelude::owns(name) {
            return prelude::declare(ctx, &self.0, name);
        }
        if let Some(id) = name.strip_prefix(STAND_IN).and_then(|id| id.parse::<u32>().ok()) {
            let module = Module::declare(ctx.clone(), name, "export const { then } = import.meta")?;
            module.meta()?.set("then", call::<Value>(ctx, "awaitImport", (id,))?)?;
            return Ok(module);
        }
        let page = self.0.clone();
        let entry =
            name.parse().ok().and_then(|url| page.modules.borrow().known.get(&url).cloned());
        let Some(Entry::Loaded(source)) = entry else {
            return Err(Exception::throw_type(ctx, &format!("the module {name} was not loaded")));
        };
        page.errors.sources.keep(name, &source.text);
        let module = Module::declare(ctx.clone(), name, &*source.text)?;
        let (meta, base) = (module.meta()?, source.base.clone());
        meta.set("url", base.as_str())?;
        let resolve = move |ctx: Ctx<'js>, specifier: Coerced<String>| {
            resolve(&ctx, &page, &specifier, &base).map(String::from)
        };
        meta.set("resolve", Function::new(ctx.clone(), resolve))?;
        Ok(module)
    }
}

/// What the specifiers in the script or module of this name are relative to.
fn base_of(page: &Page, name: &str) -> Url {
    let Some(url) = Url::parse(name).ok() else { return page.base() };
    match page.modules.borrow().known.get(&url) {
        Some(Entry::Loaded(source)) => source.base.clone(),
        _ => url,
    }
}

fn resolve(ctx: &Ctx<'_>, page: &Page, specifier: &str, base: &Url) -> Result<Url> {
    let url = page.modules.borrow().import_map.resolve(specifier, base);
    url.ok_or_else(|| {
        Exception::throw_type(ctx, &format!("`{specifier}` is not a URL, nor in the import map"))
    })
}

/// The specifiers that a module imports, or none if it does not parse. Nothing of it runs.
pub(super) fn specifiers(text: &str, limits: Limits) -> Vec<String> {
    let found = Found::default();
    let parse = || {
        let runtime = Runtime::new()?;
        runtime.set_memory_limit(limits.heap);
        runtime.set_max_stack_size(STACK);
        runtime.set_loader(found.clone(), found.clone());
        Context::full(&runtime)?.with(|ctx| Module::declare(ctx, "module", text).map(drop))
    };
    // The real interpreter meets the same error, and reports it.
    parse().map(|()| found.0.take()).unwrap_or_default()
}

/// Notes each specifier, and answers it with an empty module.
#[derive(Clone, Default)]
struct Found(Rc<RefCell<Vec<String>>>);

impl Resolver for Found {
    fn resolve<'js>(
        &mut self,
        _: &Ctx<'js>,
        _: &str,
        specifier: &str,
        _: Option<ImportAttributes<'js>>,
    ) -> Result<String> {
        self.0.borrow_mut().push(specifier.into());
        Ok("empty".into())
    }
}

impl Loader for Found {
    fn load<'js>(
        &mut self,
        ctx: &Ctx<'js>,
        name: &str,
        _: Option<ImportAttributes<'js>>,
    ) -> Result<Module<'js>> {
        Module::declare(ctx.clone(), name, "")
    }
}
