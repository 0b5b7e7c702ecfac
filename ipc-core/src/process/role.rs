//! A role's declaration, and the dispatch that runs it in a child.

use std::any::Any;
use std::fmt;
use std::sync::Once;

use super::{Child, SpawnError, Spawner};
use crate::sandbox::Policy;
use crate::session::unconnected::End;
use crate::{Error, Start, Unconnected};

/// What a role's function returns. [`Error::Closed`] counts as success: the parent is done with it.
pub type Outcome = Result<(), Box<dyn std::error::Error + Send + Sync>>;

/// A function to run in a sandbox, with the endpoint `E` as its only way out.
///
/// Keep it in a `static`, list it in [`dispatch`], and [`spawn`](Self::spawn) it.
pub struct Role<E: Start> {
    name: &'static str,
    main: Main<E>,
    policy: fn() -> Policy,
    warm_up: fn(),
}

pub(super) enum Main<E: Start> {
    Session(fn(E) -> Outcome),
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

    pub(super) const fn with_main(name: &'static str, main: Main<E>) -> Self {
        Self { name, main, policy: Policy::baseline, warm_up: || {} }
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
        Self { warm_up, ..self }
    }

    /// Starts the role with the default [`Spawner`], and returns the other side of its link.
    pub fn spawn(&self) -> Result<(Child, E::Peer), SpawnError> {
        implicit_spawner().spawn(self)
    }

    pub(super) fn run_with(&self, endpoint: E) -> Result<(), String> {
        let outcome = match self.main {
            Main::Session(main) => main(endpoint),
            Main::Function(serve, function) => serve(endpoint, function),
        };
        match outcome {
            Err(error) if !matches!(error.downcast_ref(), Some(Error::Closed)) => {
                Err(error.to_string())
            }
            _ => Ok(()),
        }
    }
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

/// The spawner for a caller that named none, and so may not know that it gets no sandbox.
pub(super) fn implicit_spawner() -> Spawner {
    static WARNING: Once = Once::new();
    if !cfg!(feature = "multi-process") {
        WARNING.call_once(|| {
            eprintln!(
                "ipc-core: roles run as threads, with no sandbox; enable the `multi-process` \
                 feature, or choose `Spawner::threads()`"
            );
        });
    }
    Spawner::default()
}

/// A [`Role`] of any protocol, so that several fit in one list.
#[expect(private_bounds, reason = "sealed: only `Role` implements it")]
pub trait AnyRole: Erased + Sync {
    /// The role's name.
    fn name(&self) -> &'static str;
}

#[cfg_attr(not(feature = "multi-process"), expect(dead_code))]
pub(crate) trait Erased {
    fn declared_policy(&self) -> fn() -> Policy;
    fn run_warm_up(&self);
    fn run(&self, link: End) -> Result<(), String>;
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

    fn run_warm_up(&self) {
        (self.warm_up)();
    }

    fn run(&self, link: End) -> Result<(), String> {
        self.run_with(Unconnected::new(link).open().map_err(|error| error.to_string())?)
    }
}

/// The text that a caught panic carries, if any.
pub(super) fn panic_message(payload: &(dyn Any + Send)) -> &str {
    let formatted = payload.downcast_ref::<String>().map(String::as_str);
    formatted.or(payload.downcast_ref().copied()).unwrap_or("a panic without a message")
}

/// Runs a role and exits if this process was spawned as one, and otherwise returns.
///
/// Call it first thing in `main`, with every role that the program spawns. Children start as the
/// same executable, so whatever comes before it runs in each of them, outside the sandbox. In a
/// test binary, use [`test_roles!`](crate::test_roles) instead. A doctest that spawns needs the
/// `standalone_crate` attribute.
///
/// # Panics
/// If two roles share a name.
#[track_caller]
pub fn dispatch(roles: &[&dyn AnyRole]) {
    for (index, role) in roles.iter().enumerate() {
        let name = role.name();
        assert!(
            roles[..index].iter().all(|earlier| earlier.name() != name),
            "two roles are named `{name}`; rename one"
        );
    }
    #[cfg(feature = "multi-process")]
    super::linux::dispatch::run(roles);
}

/// Lets a test binary, whose `main` is the harness's, spawn these roles.
///
/// Use it once in the binary, outside any function: `ipc_core::test_roles!(PARSER, DECODER);`.
#[macro_export]
macro_rules! test_roles {
    ($($role:expr),* $(,)?) => {
        // The loader calls this before `main`, while the process still has one thread.
        #[cfg(target_os = "linux")]
        const _: () = {
            #[used]
            #[unsafe(link_section = ".init_array")]
            static DISPATCH: extern "C" fn() = {
                extern "C" fn dispatch() {
                    $crate::dispatch(&[$(&$role),*]);
                }
                dispatch
            };
        };
    };
}
