//! The parent's handle on a zygote, which it starts again if it dies.

use std::sync::Arc;

use parking_lot::Mutex;

use super::start;
use super::start::Needs;
use super::task::{Task, forking};
use crate::process::launch::bootstrap::RoleName;
use crate::process::launch::dispatch;
use crate::process::spawner::Options;
use crate::process::{AnyRole, Child, RestartLimit, SpawnError, registry};
use crate::sandbox::Policy;
use crate::sandbox::environment::Environment;
use crate::sandbox::linux::beyond_a_zygote;
use crate::session::DEFAULT_STALL;
use crate::session::unconnected::End;
use crate::sys::PerProcess;
use crate::{Endpoint, Limits, Transport, link_over};

const NAME: &str = "zygote";

#[derive(Debug)]
pub(in crate::process) struct Zygote {
    roles: Vec<(RoleName, Policy)>,
    /// The variables that all its roles are granted, for their warm-ups.
    environment: Environment,
    options: Options,
    /// A fork of this process needs a zygote of its own, whose children are its own too.
    current: PerProcess<Mutex<Incarnation>>,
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
        let admit = |role: &&dyn AnyRole| {
            let name = dispatch::name_of(*role, options.executable.is_some())?;
            let policy = options.policy_of(*role);
            if let Some(right) = beyond_a_zygote(&policy) {
                let reason = format!(
                    "its policy grants {right}, which a zygote lacks; spawn it without one"
                );
                return Err(SpawnError::Zygote(role.name(), reason));
            }
            Ok((name, policy))
        };
        let environments =
            roles.iter().map(|role| Needs::of(*role, &options.policy_of(*role)).environment);
        let common = environments.reduce(|mut common, next| {
            common.retain(|variable| next.contains(variable));
            common
        });
        let roles = roles.iter().map(admit).collect::<Result<Vec<_>, _>>()?;
        let zygote = Self {
            roles,
            environment: common.unwrap_or_default(),
            options: options.clone(),
            current: PerProcess::new(),
        };
        zygote.current().map(|_| zygote)
    }

    fn current(&self) -> Result<Arc<Mutex<Incarnation>>, SpawnError> {
        self.current.try_get(|| {
            let (child, requests) = self.exec()?;
            let restarts = RestartLimit::default();
            Ok(Mutex::new(Incarnation { child, requests, restarts, number: 0 }))
        })
    }

    pub(in crate::process) fn child(&self) -> Result<Child, SpawnError> {
        Ok(self.current()?.lock().child.clone())
    }

    pub(in crate::process) fn fork(
        &self,
        role: &dyn AnyRole,
        link: End,
        options: &Options,
    ) -> Result<Child, SpawnError> {
        let name = role.name();
        let refusal = |reason: &str| SpawnError::Zygote(name, reason.to_owned());
        let wanted = RoleName { name: name.to_owned(), registered: registry::name_of(role) };
        let index = self.roles.iter().position(|(known, _)| *known == wanted);
        let index = index.ok_or_else(|| refusal("it was not started with that role"))?;
        let policy = &self.roles[index].1;
        if options.policy_of(role) != *policy
            || options.confinement != self.options.confinement
            || options.executable != self.options.executable
            || options.warm_up_value != self.options.warm_up_value
        {
            return Err(refusal(
                "its policies, executable and warm-up value were fixed when it started; set them before `zygote`",
            ));
        }

        // A zygote may have died at any moment before this, so if it fails, it is restarted and
        // asked once more.
        let (current, mut last_asked) = (self.current()?, None);
        for _ in 0..2 {
            let ask = |startup| {
                let mut current = current.lock();
                if last_asked == Some(current.number) || current.child.try_wait().is_some() {
                    self.replace(&mut current)?;
                }
                last_asked = Some(current.number);
                // A request that is lost closes its startup link, which ends the wait for a child.
                let _ = current.requests.fork(index, startup);
                Ok(())
            };
            if let Some(child) =
                start::fork(link.duplicate()?, Needs::of(role, policy), options, ask)?
            {
                return Ok(child);
            }
        }
        Err(refusal("it died or hung twice in a row"))
    }

    fn replace(&self, current: &mut Incarnation) -> Result<(), SpawnError> {
        current.child.kill();
        current.restarts.admit_now(NAME)?;
        (current.child, current.requests) = self.exec()?;
        current.number += 1;
        Ok(())
    }

    fn exec(&self) -> Result<(Child, forking::Broker), SpawnError> {
        // The link stays on a socket, since the zygote's children would inherit any shared memory.
        let (ours, theirs) = link_over::<forking::Broker>(Transport::Socket)?;
        let needs = Needs { name: NAME, environment: self.environment.clone(), ..Needs::default() };
        let task = Task::Zygote { roles: self.roles.clone() };
        let child = start::exec(task, theirs.end, needs, &self.options)?;
        let requests = ours.open()?;
        requests.set_limits(Limits::default().stall(DEFAULT_STALL));
        Ok((child, requests))
    }
}
