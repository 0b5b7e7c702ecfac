//! A zygote's own side: it confines itself once, and then forks a child for each request.

use std::ffi::CString;
use std::{fs, io, process};

use nix::libc;
use nix::sys::prctl;
use nix::unistd::Pid;

use super::confine::detach_from_parent;
use super::debugger;
use super::task::{Task, forking};
use crate::Unconnected;
use crate::process::AnyRole;
use crate::process::launching::bootstrap::startup;
use crate::process::launching::life::{self, Confined, SetupError, Work};
use crate::sandbox::Layers;
use crate::sandbox::linux::{self as sandbox, Filter, Machine, Plan, Site, zygote_clone_flags};
use crate::session::unconnected::End;
use crate::sys::crash;
use crate::sys::process::{SingleThreaded, exit_with};
use crate::transport::park::Parker;

/// What a zygote's children inherit.
pub(super) struct ForkServer<'a> {
    alone: SingleThreaded,
    roles: Vec<(&'a dyn AnyRole, Plan)>,
    /// In the order of the roles, or empty.
    filters: Vec<Filter>,
    layers: Layers,
}

impl<'a> ForkServer<'a> {
    pub(super) fn confine(
        alone: SingleThreaded,
        roles: Vec<(&'a dyn AnyRole, Plan)>,
        site: &Site,
        layers: &mut Layers,
    ) -> Result<(Self, Machine), SetupError> {
        let plans: Vec<_> = roles.iter().map(|(_, plan)| plan.clone()).collect();
        plans.iter().try_for_each(|plan| sandbox::check_room(&plan.policy))?;
        refuse_shared_memory()?;
        crash::die_of_ending_signals()?;
        // A debugger opens each fork's memory as that is made, which it can only if the fork is
        // dumpable then. The fork gives that up as it closes its own sandbox, before its role runs.
        let is_dumpable = debugger::is_attached_to(process::id());
        let machine = Machine::for_zygote(&alone, &plans, site, layers)?;
        let filters = machine.seal_zygote(&plans, is_dumpable, layers)?;
        Ok((Self { alone, roles, filters, layers: layers.clone() }, machine))
    }

    pub(super) fn serve(self, machine: Machine, link: End) -> Result<(), SetupError> {
        let flags = zygote_clone_flags(machine.footing);
        let mut requests = Unconnected::<forking::Zygote>::new(link).open()?;
        loop {
            let (index, startup) = match requests.recv() {
                Ok(forking::zygote::InOpen::Fork { role, startup }) => (role, startup),
                Err(crate::Error::Closed) => return Ok(()),
                Err(error) => return Err(error.into()),
            };
            self.roles.get(index).ok_or("the zygote was asked for a role that it lacks")?;
            let Some(forked) = self.alone.split(flags).transpose() else {
                exit_with(|| {
                    // Closes the zygote's descriptors, among them those of requests that wait in its inbox.
                    drop(requests);
                    Parker::forget_current();
                    self.live(index, machine, startup)
                })
            };
            drop(startup);
            let errno = |error: io::Error| error.raw_os_error().unwrap_or(libc::EINVAL);
            requests.forked(forked.map(Pid::as_raw).map_err(errno))?;
        }
    }

    /// In a fork. It does what it can before its orders come, since it may have been made ahead of its call.
    fn live(
        &self,
        index: usize,
        mut machine: Machine,
        startup: Unconnected<startup::NewChild>,
    ) -> i32 {
        let ((role, plan), mut layers) = (&self.roles[index], self.layers.clone());
        let furnished = machine.furnish_fork(plan, &mut layers);
        life::live(startup, |orders| {
            let (Task::Forked, link, closing) =
                detach_from_parent(&self.alone, orders, &mut layers)?
            else {
                return Err("a child of a zygote cannot take these orders".into());
            };
            furnished?;
            prctl::set_name(&CString::new(role.name())?)?;
            machine.set_variables(&self.alone);
            closing.close(&self.alone, plan, machine, self.filters.get(index), &mut layers)?;
            Ok(Confined { layers, listeners: Vec::new(), work: Work::Role(*role, link) })
        })
    }
}

/// Fails if the zygote has a writable shared mapping. Every fork could write to it, which would let
/// them communicate, and give each a `&mut` to the same bytes.
fn refuse_shared_memory() -> Result<(), SetupError> {
    let maps = fs::read("/proc/self/maps")?;
    let mut rights =
        maps.split(|&byte| byte == b'\n').map(|line| line.split(|&byte| byte == b' ').nth(1));
    if rights.any(|rights| matches!(rights, Some([_, b'w', _, b's']))) {
        return Err(
            "a warm-up kept shared memory that every fork could write; seal or drop it".into()
        );
    }
    Ok(())
}
