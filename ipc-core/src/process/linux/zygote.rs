//! The parent's handle on a zygote, which it starts again if it dies.

use parking_lot::Mutex;

use super::bootstrap::{Task, forking};
use super::{dispatch, launch};
use crate::process::spawner::Options;
use crate::process::{AnyRole, Child, RestartLimit, SpawnError};
use crate::sandbox::Policy;
use crate::sandbox::linux::{Resource, beyond_a_zygote};
use crate::session::DEFAULT_STALL;
use crate::session::unconnected::End;
use crate::{Endpoint, Limits};

const NAME: &str = "zygote";

#[derive(Debug)]
pub(in crate::process) struct Zygote {
    roles: Vec<(&'static str, Policy)>,
    options: Options,
    current: Mutex<Incarnation>,
}

#[derive(Debug)]
struct Incarnation {
    child: Child,
    requests: forking::Broker,
    restarts: RestartLimit,
    /// Tells a caller whether another has already replaced the zygote that failed it.
    number: u64,
}

impl Zygote {
    pub(in crate::process) fn start(
        roles: &[&dyn AnyRole],
        options: &Options,
    ) -> Result<Self, SpawnError> {
        let roles: Vec<_> =
            roles.iter().map(|role| (role.name(), launch::policy_of(*role, options))).collect();
        for (name, policy) in &roles {
            dispatch::check(name, options.executable.is_some())?;
            if let Some(right) = beyond_a_zygote(policy) {
                let reason = format!(
                    "its policy grants {right}, which a zygote lacks; spawn it without one"
                );
                return Err(SpawnError::Zygote(name, reason));
            }
        }
        let (child, requests) = exec(&roles, options)?;
        let current = Incarnation { child, requests, restarts: RestartLimit::default(), number: 0 };
        Ok(Self { roles, options: options.clone(), current: Mutex::new(current) })
    }

    pub(in crate::process) fn child(&self) -> Child {
        self.current.lock().child.clone()
    }

    pub(in crate::process) fn fork(
        &self,
        role: &dyn AnyRole,
        link: End,
        options: &Options,
    ) -> Result<Child, SpawnError> {
        let name = role.name();
        let refusal = |reason: &str| SpawnError::Zygote(name, reason.to_owned());
        let index = self.roles.iter().position(|(known, _)| *known == name);
        let index = index.ok_or_else(|| refusal("it was not started with that role"))?;
        let policy = &self.roles[index].1;
        if launch::policy_of(role, options) != *policy
            || options.confinement != self.options.confinement
            || options.executable != self.options.executable
        {
            return Err(refusal(
                "its policies and executable were fixed when it started; set them before `zygote`",
            ));
        }
        let memory = policy.limit_on(Resource::Memory);

        // A zygote may have died at any moment before this, so one that fails gets one successor.
        let mut last_asked = None;
        for _ in 0..2 {
            let ask = |startup| {
                let mut current = self.current.lock();
                if last_asked == Some(current.number) || current.child.try_wait().is_some() {
                    self.replace(&mut current)?;
                }
                last_asked = Some(current.number);
                // A request that is lost closes its startup link, which ends the wait for a child.
                let _ = current.requests.fork(index, startup);
                Ok(())
            };
            if let Some(child) = launch::fork(name, link.duplicate()?, memory, options, ask)? {
                return Ok(child);
            }
        }
        Err(refusal("it died or hung twice in a row"))
    }

    fn replace(&self, current: &mut Incarnation) -> Result<(), SpawnError> {
        current.child.kill();
        current.restarts.admit_now(NAME)?;
        (current.child, current.requests) = exec(&self.roles, &self.options)?;
        current.number += 1;
        Ok(())
    }
}

fn exec(
    roles: &[(&'static str, Policy)],
    options: &Options,
) -> Result<(Child, forking::Broker), SpawnError> {
    let (ours, theirs) = crate::link::<forking::Broker>()?;
    let roles = roles.iter().map(|(name, policy)| ((*name).to_owned(), policy.clone())).collect();
    let child = launch::exec(NAME, Task::Zygote { roles }, theirs.end, None, options)?;
    let requests = ours.open()?;
    requests.set_limits(Limits::default().stall(DEFAULT_STALL));
    Ok((child, requests))
}
