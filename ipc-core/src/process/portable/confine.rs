//! In a new child: reaches its parent, closes its sandbox, and reports why it ends.

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::Path;
use std::sync::OnceLock;
use std::{env, thread};

use crate::process::AnyRole;
use crate::process::declaring::lookup;
use crate::process::declaring::registry::Registration;
use crate::process::launching::bootstrap::{Orders, RoleName};
use crate::process::launching::life::{self, Confined, FAILURE_STATUS, SetupError, Work};
use crate::process::launching::panics;
use crate::process::launching::spawner::Confinement;
use crate::sandbox::portable::{self as sandbox, MAIN_LAYER};
use crate::sandbox::{Layers, Policy};
use crate::sys::os;
use crate::transport::bridge::{Bridge, Kin};
use crate::{Message, Protocol, Unconnected, Untrusted};

/// The argument of a child whose role is registered. Any other waits for `dispatch`.
pub(super) const REGISTERED: &str = "--registered";
pub(super) const DISPATCHED: &str = "--dispatched";

/// The status with which Rust programs end after a panic.
pub(in crate::process) const PANIC_STATUS: i32 = 101;

/// Bytes kept of a failure's or a panic's text.
const MAX_REPORT: usize = 4096;

#[derive(Message)]
pub(in crate::process) struct Task {
    pub name: RoleName,
    pub policy: Policy,
    pub confinement: Confinement,
}

/// What the parent has set up for a child.
#[derive(Message)]
pub(in crate::process) struct Surroundings {
    pub report: Unconnected<reporting::Child>,
    pub temp_dir: Option<OsString>,
    /// The parent's working directory, if the policy has a path that is relative to it.
    pub directory: Option<OsString>,
    /// Those that the parent has already decided.
    pub layers: Layers,
    pub needs_main_layer: bool,
}

/// Why a child is about to end. Its parent believes that only where its status agrees.
#[derive(Protocol)]
#[protocol(Child, Parent)]
pub(in crate::process) enum Reporting {
    #[step(max_size = 2 * MAX_REPORT)]
    Failed(Untrusted),
    #[step(max_size = 2 * MAX_REPORT)]
    Panicked(Untrusted),
}

static REPORT: OnceLock<reporting::Child> = OnceLock::new();

/// This backend reports none.
#[derive(Default)]
pub(in crate::process) struct Frames {}

impl Frames {
    pub(in crate::process) fn of_this_thread() -> Self {
        Self {}
    }
}

pub(in crate::process) fn was_invoked_as(name: &str) -> bool {
    env::args_os().next().is_some_and(|own| own == name)
}

pub(in crate::process) fn is_for_registered_role(_: &Registration) -> bool {
    // A dynamic library can have its own copy of this crate, with other roles.
    lookup::is_child()
        && env::args_os().nth(1).is_some_and(|entry| entry == REGISTERED)
        && os::image::is_in_executable()
}

/// Every layer here holds all of a process's threads, so they may as well be one.
pub(in crate::process) fn count_threads() -> u64 {
    1
}

/// Runs a child, and gives its status.
pub(in crate::process) fn run(roles: &[&dyn AnyRole]) -> io::Result<i32> {
    let (bridge, socket) = Bridge::open(os::become_child()?, Kin::Child)?;
    thread::Builder::new().name("parent reader".into()).spawn(move || {
        if let Err(error) = bridge.receive() {
            let _ = writeln!(io::stderr(), "{error}");
        }
        os::exit(FAILURE_STATUS);
    })?;
    Ok(os::with_full_stack(|| {
        panics::install_hook();
        life::live(Unconnected::on_socket(socket), |orders| confine(roles, orders))
    }))
}

fn confine<'a>(known: &[&'a dyn AnyRole], orders: Orders) -> Result<Confined<'a>, SetupError> {
    let Orders { task, link, surroundings, warm_up_value, .. } = orders;
    let Surroundings { report, temp_dir, directory, layers: decided, needs_main_layer } =
        surroundings;
    let _ = REPORT.set(report.open()?);
    let (role, mut layers) = (lookup::find(known, &task.name)?, Layers::default());
    // Windows silently starts a child elsewhere if it cannot open that directory.
    if let Some(directory) = directory.filter(|it| !env::current_dir().is_ok_and(|own| own == *it))
    {
        let directory = directory.display();
        let reason = format!(
            "its policy has a path that is relative to {directory}, which it cannot enter; make \
             the path absolute"
        );
        return Err(reason.into());
    }
    for name in os::LOADER_VARIABLES.iter().filter(|name| !task.policy.passes_on(name.as_ref())) {
        os::remove_variable(name);
    }
    role.run_warm_up(&warm_up_value)?;
    if task.confinement != Confinement::None {
        sandbox::confine(&task.policy, temp_dir.as_deref().map(Path::new), &mut layers)?;
    }
    layers.extend(decided);
    let is_refused = needs_main_layer && layers.missing().any(|(layer, _)| layer == MAIN_LAYER);
    let work = if is_refused { Work::Other(Box::new(|| Ok(()))) } else { Work::Role(role, link) };
    Ok(Confined { layers, listeners: Vec::new(), work })
}

pub(in crate::process) fn report_failure(reason: &str) {
    report(reporting::Child::failed, reason);
}

pub(in crate::process) fn report_panic(text: &str, _: &Frames) {
    report(reporting::Child::panicked, text);
}

/// A parent that has gone needs no report.
fn report(send: fn(&reporting::Child, Untrusted) -> crate::Result<()>, text: &str) {
    if let Some(parent) = REPORT.get() {
        let _ = send(parent, Untrusted::from(text).truncated(MAX_REPORT));
    }
}
