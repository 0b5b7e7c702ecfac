//! A child's life: it starts before `main` or in `dispatch`, takes its orders, confines itself, runs
//! its role and says how that ended.

use std::io::{self, Write};
use std::panic::{AssertUnwindSafe, catch_unwind};

use super::bootstrap::startup::new_child::InFresh;
use super::bootstrap::{Orders, Unchecked, startup};
use crate::process::declaring::lookup;
use crate::process::declaring::registry::{self, Registration};
use crate::process::{AnyRole, platform};
use crate::sandbox::Layers;
use crate::session::spec::SizeLimit;
use crate::session::unconnected::End;
use crate::sys::constructor::LaterConstructors;
use crate::sys::{Handle, flush_c_streams};
use crate::{Unconnected, Untrusted};

/// The status of a role that returned an error.
pub(in crate::process) const FAILURE_STATUS: i32 = 1;

/// Bytes of the reason why a child could not start, which must fit in one message.
const MAX_CAUSE: usize = 4096;

pub(in crate::process) type SetupError = Box<dyn std::error::Error>;

/// A child whose sandbox has closed.
pub(in crate::process) struct Confined<'a> {
    pub layers: Layers,
    /// For its parent to take over.
    pub listeners: Vec<Handle>,
    pub work: Work<'a>,
}

pub(in crate::process) enum Work<'a> {
    Role(&'a dyn AnyRole, End),
    /// What only a backend knows of, such as being a zygote.
    Other(Box<dyn FnOnce() -> Result<(), SetupError> + 'a>),
}

/// The constructor of a registered role.
pub fn register(registration: &'static Registration, later: LaterConstructors<'_>) {
    registration.add();
    if !platform::is_for_registered_role(registration) || !lookup::start() {
        return;
    }
    // Anyone can start a setuid program as a child is started, and would then give it orders.
    if platform::is_privileged() {
        platform::exit(refuse("a setuid or setcap program runs no registered role"));
    }
    later.finish(|has_found_them| match has_found_them {
        true => run(&[]),
        false => refuse("the program's other constructors cannot be found"),
    })
}

/// Runs a child that was executed, and gives its status.
pub(in crate::process) fn run(roles: &[&dyn AnyRole]) -> i32 {
    platform::run(roles).unwrap_or_else(|error| {
        let _ = writeln!(
            io::stderr(),
            "this process can only be started by its parent program: {error}"
        );
        FAILURE_STATUS
    })
}

/// Takes orders, has `confine` close the sandbox, answers the parent, and runs to the end.
pub(in crate::process) fn live<'a>(
    link: Unconnected<startup::NewChild>,
    confine: impl FnOnce(Orders) -> Result<Confined<'a>, SetupError>,
) -> i32 {
    let outcome = catch_unwind(AssertUnwindSafe(|| obey(link, confine)));
    flush_own_output();
    match outcome {
        Ok(Ok(())) => 0,
        Ok(Err(error)) => {
            platform::report_failure(&error.to_string());
            FAILURE_STATUS
        }
        Err(payload) => {
            super::panics::report(&*payload);
            // Its destructor could panic again.
            std::mem::forget(payload);
            platform::PANIC_STATUS
        }
    }
}

fn obey<'a>(
    link: Unconnected<startup::NewChild>,
    confine: impl FnOnce(Orders) -> Result<Confined<'a>, SetupError>,
) -> Result<(), SetupError> {
    let InFresh::Begin(mut orders, starting) = link.open()?.recv()?;
    let (is_strict, limit, logs) =
        (orders.is_strict, SizeLimit(orders.max_size), orders.logs.take());
    let Confined { layers, listeners, work } = match confine(*orders) {
        Ok(confined) => confined,
        Err(error) => {
            starting.failed(Untrusted::from(error.to_string()).truncated(MAX_CAUSE))?;
            return Err(error);
        }
    };
    let is_refused = is_strict && layers.missing().next().is_some();
    starting.confined(layers, listeners.into_iter().map(Unchecked).collect())?;
    match work {
        _ if is_refused => Ok(()),
        Work::Role(role, link) => {
            if let Some(logs) = logs {
                logs.install(registry::name_of(role).is_some())?;
            }
            Ok(role.run(link, limit)?)
        }
        Work::Other(work) => work(),
    }
}

/// In a child, writes out what it has printed.
#[inline]
pub(in crate::process) fn flush_own_output() {
    if lookup::has_started() {
        let _ = io::stdout().flush();
        flush_c_streams();
    }
}

/// For a program that cannot run its roles before `main`. It gives the status to exit with.
pub(in crate::process) fn refuse(reason: &str) -> i32 {
    let _ = writeln!(io::stderr(), "{reason}; name another program with `Spawner::executable`");
    FAILURE_STATUS
}
