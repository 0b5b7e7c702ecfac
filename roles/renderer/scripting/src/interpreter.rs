//! One page's QuickJS runtime. Scripts run only inside [`Interpreter::turn`].

use std::cell::RefCell;
use std::rc::Rc;

use blitz_dom::NodeId;
use rquickjs::context::EvalOptions;
use rquickjs::function::IntoArgs;
use rquickjs::{Context, Ctx, FromJs, Function, Object, Persistent, Result, Runtime, Value};

use crate::errors;
use crate::modules::PageModules;
use crate::page::{Page, failure};
use crate::prelude;
use crate::queue::Source;
use crate::watchdog::{self, Overrun};

/// Bytes of stack for scripts. A role has 8 MiB, and Blitz recurses on top of the deepest script.
pub(crate) const STACK: usize = 1 << 20;

/// Unhandled rejections that are remembered in one turn.
const MAX_REJECTIONS: usize = 256;

/// Promises that have no handler yet, and their reasons. It is empty between turns.
type Rejections = RefCell<Vec<[Persistent<Value<'static>>; 2]>>;

pub(crate) struct Interpreter {
    page: Rc<Page>,
    rejections: Rc<Rejections>,
    context: Context,
}

impl Interpreter {
    pub(crate) fn new(page: Rc<Page>) -> Result<Self> {
        let runtime = Runtime::new()?;
        runtime.set_memory_limit(page.limits.heap);
        runtime.set_max_stack_size(STACK);
        runtime.set_loader(PageModules(page.clone()), PageModules(page.clone()));
        let rejections = Rc::default();
        let this = Self { page, rejections, context: Context::full(&runtime)? };

        let page = this.page.clone();
        runtime.set_interrupt_handler(Some(Box::new(move || page.watchdog.has_tripped())));
        let rejections = this.rejections.clone();
        runtime.set_host_promise_rejection_tracker(Some(Box::new(
            move |ctx, promise, reason, is_handled| {
                let [promise, reason] = [promise, reason].map(|it| Persistent::save(&ctx, it));
                let mut rejections = rejections.borrow_mut();
                if is_handled {
                    rejections.retain(|[known, _]| *known != promise);
                } else if rejections.len() < MAX_REJECTIONS {
                    rejections.push([promise, reason]);
                }
            },
        )));
        this.context.with(|ctx| this.install_prelude(&ctx))?;
        Ok(this)
    }

    fn install_prelude<'js>(&self, ctx: &Ctx<'js>) -> Result<()> {
        // QuickJS calls this for every error, an interruption included, before anything can catch it.
        let page = self.page.clone();
        let on_error = move |ctx: Ctx<'js>, error: Value<'js>, sites: Vec<Object<'js>>| {
            if page.watchdog.has_tripped() {
                return watchdog::interrupt_next_step(&ctx).map(|()| String::new());
            }
            sites.first().and_then(|site| page.errors.made(&page, &error, site));
            errors::stack_trace(&sites)
        };
        let error: Object = ctx.globals().get("Error")?;
        error.set("prepareStackTrace", Function::new(ctx.clone(), on_error))?;
        error.remove("prepareStackTrace")?;

        let hooks = prelude::load(ctx, &self.page, "./hooks.js")?;
        ctx.store_userdata(hooks).map(drop).map_err(|_| rquickjs::Error::Unknown)
    }

    /// Runs `task` and then the microtasks. Gives its result unless it failed.
    pub(crate) fn turn<T>(
        &self,
        task: impl FnOnce(&Ctx<'_>, &Page) -> Result<T>,
    ) -> (Option<T>, Option<Overrun>) {
        let page = &self.page;
        page.host.borrow_mut().begin_turn(page.watchdog.start(page.limits.turn));
        let result = self.context.with(|ctx| {
            let result = task(&ctx, page);
            let result = result.map_err(|error| self.fail(&ctx, error)).ok();
            self.run_microtasks(&ctx);
            result
        });
        let mut overrun = page.watchdog.finish();
        self.rejections.take();
        if self.page.errors.finish_turn() && self.is_heap_full() {
            overrun = Some(Overrun::Heap);
        }
        (result, overrun)
    }

    /// Whether a turn was stopped with microtasks to go. QuickJS has no way to discard them.
    pub(crate) fn has_microtasks(&self) -> bool {
        self.context.runtime().is_job_pending()
    }

    fn run_microtasks(&self, ctx: &Ctx<'_>) {
        while !self.page.watchdog.has_tripped() {
            if let Err(job) = ctx.drain_jobs() {
                match job.into_value(ctx) {
                    Ok(error) => self.page.errors.uncaught(ctx, &self.page, error),
                    Err(error) => self.fail(ctx, error),
                }
                continue;
            }
            let rejections = self.rejections.take();
            if rejections.is_empty() {
                return;
            }
            for rejection in rejections {
                if let [Ok(promise), Ok(reason)] = rejection.map(|value| value.restore(ctx))
                    && !self.page.watchdog.has_tripped()
                {
                    self.page.errors.unhandled(ctx, &self.page, promise, reason);
                }
            }
        }
    }

    fn fail(&self, ctx: &Ctx<'_>, error: rquickjs::Error) {
        match error {
            rquickjs::Error::Exception => self.page.errors.uncaught(ctx, &self.page, ctx.catch()),
            other => self.page.report(failure(other.to_string())),
        }
    }

    /// Whether so little is left that the prelude itself could fail.
    fn is_heap_full(&self) -> bool {
        let runtime = self.context.runtime();
        runtime.run_gc();
        usize::try_from(runtime.memory_usage().malloc_size)
            .is_ok_and(|used| used > self.page.limits.heap / 2)
    }
}

fn evaluate(ctx: &Ctx<'_>, Source { name, text, .. }: Source) -> Result<()> {
    let mut options = EvalOptions::default();
    (options.strict, options.filename) = (false, Some(name));
    ctx.eval_with_options(text, options)
}

/// Calls one of the exports of `hooks.js`.
pub(crate) fn call<'js, T: FromJs<'js>>(
    ctx: &Ctx<'js>,
    hook: &str,
    arguments: impl IntoArgs<'js>,
) -> Result<T> {
    let hooks = ctx.userdata::<Object<'js>>().ok_or(rquickjs::Error::Unknown)?.clone();
    hooks.get::<_, Function>(hook)?.call(arguments)
}

/// Runs the script element `node`. What it throws is reported here, and stops no caller.
pub(crate) fn run_script(ctx: &Ctx<'_>, page: &Page, node: NodeId, source: Source) -> Result<()> {
    let handle = page.dom.borrow_mut().expose(node);
    let outer: Value = call(ctx, "enterScript", (handle,))?;
    page.errors.begin(&source);
    if evaluate(ctx, source).is_err() {
        page.errors.uncaught(ctx, page, ctx.catch());
    }
    call(ctx, "leaveScript", (outer,))
}
