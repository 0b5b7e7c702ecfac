//! A role's declaration, and how a child runs it.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};
#[cfg(feature = "tokio")]
use std::pin::Pin;
use std::{fmt, ptr};

use crate::process::declaring::warm_up::{EncodedValue, WarmUp};
use crate::process::{Child, SpawnError, Spawner, WarmUpValue};
use crate::sandbox::Policy;
use crate::session::spec::SizeLimit;
use crate::session::unconnected::End;
use crate::wire::causes::with_causes;
use crate::wire::frame::MAX_BODY;
use crate::{Error, Start, Unconnected};

/// What a role's function returns. [`Error::Closed`] counts as success if the role's own link has
/// closed, since the parent is then done with it.
pub type Outcome = Result<(), Box<dyn std::error::Error + Send + Sync>>;

/// A function to run in a sandbox, with the endpoint `E` as its only way out.
///
/// ```
/// use ipc_core::process::Outcome;
/// use ipc_core::{Protocol, Role};
///
/// #[derive(Protocol)]
/// pub enum Counter {
///     #[call(reply = u32)]
///     Add(u32),
/// }
///
/// static COUNTER: Role<counter::Server> = Role::new("counter", count);
/// ipc_core::register!(COUNTER);
///
/// fn count(mut link: counter::Server) -> Outcome {
///     let mut total = 0;
///     loop {
///         // This fails once the parent drops its endpoint, which counts as success.
///         let counter::server::InOpen::Add(amount, reply) = link.recv()?;
///         total += amount;
///         reply.send(total)?;
///     }
/// }
///
/// fn main() -> Outcome {
///     let (_child, counter) = COUNTER.spawn()?;
///     counter.add(2).wait()?;
///     assert_eq!(counter.add(3).wait()?, 5);
///     Ok(())
/// }
/// ```
///
/// Keep it in a `static`, and [`register!`](crate::register) it so that a child can find it.
pub struct Role<E: Start> {
    name: &'static str,
    main: Main<E>,
    policy: fn() -> Policy,
    /// It runs a tokio runtime, so whichever policy it is given gains the right to one.
    needs_runtime: bool,
    warm_up: WarmUp,
    pub(in crate::process) size_limit: SizeLimit,
}

pub(in crate::process) enum Main<E: Start> {
    Session(fn(E) -> Outcome),
    #[cfg(feature = "tokio")]
    Async(fn(E) -> Pin<Box<dyn Future<Output = Outcome>>>),
    /// The loop that serves a plain function, and that function.
    Function(fn(E, E::__Function) -> Outcome, E::__Function),
}

impl<E: Start> Clone for Main<E> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<E: Start> Copy for Main<E> {}

impl<E: Start> Role<E> {
    /// A role under [`Policy::baseline`]. No two roles of a program may share a name.
    pub const fn new(name: &'static str, main: fn(E) -> Outcome) -> Self {
        Self::with_main(name, Main::Session(main))
    }

    /// A role that is an `async fn`. It runs on a single-threaded tokio runtime, which its policy
    /// then allows.
    ///
    /// ```
    /// use ipc_core::process::Outcome;
    /// use ipc_core::{Protocol, Role};
    ///
    /// #[derive(Protocol)]
    /// pub enum Clock {
    ///     #[event]
    ///     Tick,
    /// }
    ///
    /// static TICKER: Role<clock::Server> = Role::new_async("ticker", |link| Box::pin(tick(link)));
    /// ipc_core::register!(TICKER);
    ///
    /// async fn tick(link: clock::Server) -> Outcome {
    ///     loop {
    ///         link.tick_async().await?;
    ///         tokio::time::sleep(std::time::Duration::from_millis(10)).await;
    ///     }
    /// }
    ///
    /// fn main() -> Outcome {
    ///     let (_child, mut clock) = TICKER.spawn()?;
    ///     let clock::client::InOpen::Tick = clock.recv()?;
    ///     Ok(())
    /// }
    /// ```
    #[cfg(feature = "tokio")]
    pub const fn new_async(
        name: &'static str,
        main: fn(E) -> Pin<Box<dyn Future<Output = Outcome>>>,
    ) -> Self {
        Self::with_main(name, Main::Async(main)).with_runtime(true)
    }

    pub(in crate::process) const fn with_main(name: &'static str, main: Main<E>) -> Self {
        Self {
            name,
            main,
            policy: Policy::baseline,
            needs_runtime: false,
            warm_up: WarmUp::None,
            size_limit: SizeLimit(None),
        }
    }

    pub(in crate::process) const fn with_runtime(self, needs_runtime: bool) -> Self {
        Self { needs_runtime, ..self }
    }

    pub(in crate::process) const fn with_max_size(self, bytes: usize) -> Self {
        assert!(bytes <= MAX_BODY, "`max_size` must be under 4 GiB; send more through a ring");
        Self { size_limit: SizeLimit(Some(bytes)), ..self }
    }

    /// Sets the policy. The function runs in the parent, at each spawn.
    #[must_use]
    pub const fn policy(self, policy: fn() -> Policy) -> Self {
        Self { policy, ..self }
    }

    /// Sets a function to run before the sandbox closes, and before any message is read.
    ///
    /// It may fill statics from files, but must leave no thread running. A zygote runs it once for
    /// all its children, so it should load nothing that they may not all see.
    #[must_use]
    pub const fn warm_up(self, warm_up: fn()) -> Self {
        Self { warm_up: WarmUp::Plain(warm_up), ..self }
    }

    /// Like [`warm_up`](Self::warm_up), for one that takes a [value from the parent](WarmUpValue),
    /// such as the path of a model to load. If it fails, so does the spawn.
    ///
    /// A warm-up has no sandbox, so [load a plugin in the role](crate::guide::policies#plugins).
    #[must_use]
    pub const fn warm_up_with(self, warm_up: fn(&WarmUpValue) -> Outcome) -> Self {
        Self { warm_up: WarmUp::WithValue(warm_up), ..self }
    }

    /// Starts the role with the default [`Spawner`], and returns the other side of its link.
    ///
    /// # Errors
    /// As for [`Spawner::spawn`].
    pub fn spawn(&self) -> Result<(Child, E::Peer), SpawnError> {
        Spawner::default().spawn(self)
    }

    #[doc(hidden)]
    pub const fn __erased(&self) -> &dyn AnyRole {
        self
    }

    pub(in crate::process) fn run_with(&self, endpoint: E) -> Result<(), String> {
        let own_link = endpoint.__link().watch_closure();
        let outcome = match self.main {
            Main::Session(main) => main(endpoint),
            #[cfg(feature = "tokio")]
            Main::Async(main) => run_async(main, endpoint),
            Main::Function(serve, function) => serve(endpoint, function),
        };
        match outcome {
            Ok(()) => Ok(()),
            Err(error) if !matches!(error.downcast_ref(), Some(Error::Closed)) => {
                Err(with_causes(&*error))
            }
            Err(_) if own_link.is_closed() => Ok(()),
            Err(error) => Err(format!("{error}, which was not this role's link to its parent")),
        }
    }
}

#[cfg(feature = "tokio")]
fn run_async<E: Start>(
    main: fn(E) -> Pin<Box<dyn Future<Output = Outcome>>>,
    endpoint: E,
) -> Outcome {
    let link = std::sync::Arc::clone(&endpoint.__link().hold);
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let outcome = runtime.block_on(async { main(endpoint).await });
    runtime.shutdown_background();
    // Its last answers may only have been queued. A parent that has gone needs none.
    let _ = link.wait(crate::sys::Deadline::NEVER, crate::session::LinkState::flushed);
    outcome
}

impl<E: Start> Clone for Role<E> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<E: Start> Copy for Role<E> {}

impl<E: Start> fmt::Debug for Role<E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Role").field(&self.name).finish()
    }
}

/// A [`Role`] of any protocol, so that several fit in one list.
#[expect(private_bounds, reason = "sealed: only `Role` implements it")]
pub trait AnyRole: Erased + Sync {
    /// The role's name.
    fn name(&self) -> &'static str;
}

impl dyn AnyRole {
    #[doc(hidden)]
    pub const fn __erased(&self) -> &Self {
        self
    }
}

#[cfg_attr(not(feature = "multi-process"), expect(dead_code))]
pub(crate) trait Erased: Any {
    fn declared_policy(&self) -> fn() -> Policy;
    fn size_limit(&self) -> SizeLimit;
    /// Whether a child would do the same for both. Policies and limits come from the parent.
    fn is_same_code(&self, other: &dyn AnyRole) -> bool;
    /// Adds what it takes to run the role at all.
    fn complete(&self, policy: Policy) -> Policy;
    #[cfg_attr(not(linux_backend), allow(dead_code))]
    fn has_warm_up(&self) -> bool;
    fn run_warm_up(&self, value: &EncodedValue) -> Result<(), String>;
    fn run(&self, link: End, limit: SizeLimit) -> Result<(), String>;
}

impl<E: Start> AnyRole for Role<E> {
    fn name(&self) -> &'static str {
        self.name
    }
}

impl<E: Start> Erased for Role<E> {
    fn declared_policy(&self) -> fn() -> Policy {
        self.policy
    }

    fn size_limit(&self) -> SizeLimit {
        self.size_limit
    }

    fn is_same_code(&self, other: &dyn AnyRole) -> bool {
        let Some(other) = (other as &dyn Any).downcast_ref::<Self>() else { return false };
        let is_same_main = match (self.main, other.main) {
            (Main::Session(one), Main::Session(other)) => ptr::fn_addr_eq(one, other),
            #[cfg(feature = "tokio")]
            (Main::Async(one), Main::Async(other)) => ptr::fn_addr_eq(one, other),
            (Main::Function(_, one), Main::Function(_, other)) => one == other,
            _ => false,
        };
        self.name == other.name && is_same_main && self.warm_up.is_same_code(other.warm_up)
    }

    fn complete(&self, policy: Policy) -> Policy {
        if self.needs_runtime { policy.async_runtime() } else { policy }
    }

    fn has_warm_up(&self) -> bool {
        !matches!(self.warm_up, WarmUp::None)
    }

    fn run_warm_up(&self, value: &EncodedValue) -> Result<(), String> {
        catch_unwind(AssertUnwindSafe(|| self.warm_up.run(value))).map_err(|panic| {
            format!("the warm-up of `{}` panicked: {}", self.name, panic_message(&*panic))
        })?
    }

    fn run(&self, link: End, limit: SizeLimit) -> Result<(), String> {
        self.run_with(Unconnected::new(link).open_with(limit).map_err(|error| error.to_string())?)
    }
}

/// The text that a caught panic carries, if any.
pub(in crate::process) fn panic_message(payload: &(dyn Any + Send)) -> &str {
    let formatted = payload.downcast_ref::<String>().map(String::as_str);
    formatted.or(payload.downcast_ref().copied()).unwrap_or("a panic without a message")
}
