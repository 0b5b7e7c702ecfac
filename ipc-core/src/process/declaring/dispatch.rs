//! The two ways in which a program lets a child find its role.

use crate::process::AnyRole;

/// Lets these [`Role`](crate::Role) statics be spawned with no call of [`dispatch`].
///
/// A child runs a registered role before `main`, so this works in a library crate, in tests and
/// under `#[tokio::main]`. Two crates may use the same name for their roles.
///
/// ```
/// use std::time::Duration;
///
/// use ipc_core::{Function, Role};
///
/// static DOUBLE: Role<Function<u32, u32>> = Role::function("double", |number| number * 2);
/// ipc_core::register!(DOUBLE);
///
/// assert_eq!(DOUBLE.call(21, Duration::from_secs(10))?, 42);
/// # Ok::<(), ipc_core::process::Failure>(())
/// ```
///
/// # In a shared library
/// On Linux, the child is the host program, executed again with the library in `LD_PRELOAD`. So the library's
/// path must have no space, `:` or `$`, and its file must not have been replaced.
///
/// An executable and its libraries can share one copy of this crate in a Rust `dylib`, and each can have roles.
/// If the executable has roles, the libraries that it links to are not preloaded, except for a `Command`.
#[macro_export]
macro_rules! register {
    ($($role:path),* $(,)?) => {
        $($crate::__register!($role.__erased(), ::core::stringify!($role));)*
    };
}

/// Registers a `&dyn AnyRole`, under an ID that its module and `$text` make.
#[doc(hidden)]
#[macro_export]
macro_rules! __register {
    ($role:expr, $text:expr) => {
        const _: () = {
            static __REGISTRATION: $crate::__private::Registration =
                $crate::__private::Registration::new(
                    $role,
                    ::core::concat!(::core::module_path!(), "::", $text),
                );
            $crate::__before_main!(|later| $crate::__private::register(&__REGISTRATION, later));
        };
    };
}

/// Roles run as threads, so there is nothing to do before `main`.
#[cfg(not(feature = "multi-process"))]
#[doc(hidden)]
#[macro_export]
macro_rules! __before_main {
    ($($ignored:tt)*) => {};
}

/// Runs a role and exits if this process was spawned as one, and otherwise returns.
///
/// Prefer [`register!`](crate::register). This is for a setuid or setcap program, which runs no registered
/// role. Call it first thing in `main`, with every role that the program spawns. Children start as the
/// same executable, so whatever comes before it runs in each of them, outside the sandbox. A
/// doctest that calls it needs the `standalone_crate` attribute.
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
    crate::process::declaring::lookup::run(roles);
}
