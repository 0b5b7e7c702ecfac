//! The parent's handle on a zygote, which it starts again if it dies.

use std::sync::Arc;

use parking_lot::Mutex;

use super::fork_requests::ForkRequests;
use super::prepare::{self, Needs};
use super::task::{Task, forking};
use crate::process::declaring::{lookup, registry};
use crate::process::launching::bootstrap::RoleName;
use crate::process::launching::handshake::never_block_on;
use crate::process::launching::spawner::Options;
use crate::process::{AnyRole, Child, RestartLimit, SpawnError};
use crate::sandbox::Policy;
use crate::sandbox::environment::Environment;
use crate::sandbox::linux::{Plan, beyond_a_zygote};
use crate::session::unconnected::End;
use crate::sys::PerProcess;
use crate::{Transport, link_over};

const NAME: &str = "zygote";

#[derive(Debug)]
pub(in crate::process) struct Zygote {
    roles: Vec<(RoleName, Policy)>,
    /// The variables that all its roles are granted, for their warm-ups.
    environment: Environment,
    has_warm_up: bool,
    forks_ahead: bool,
    options: Options,
    /// A fork of this process needs a zygote of its own, whose children are its own too.
    current: PerProcess<Mutex<Incarnation>>,
}

#[derive(Debug)]
struct Incarnation {
    requests: ForkRequests,
    restarts: RestartLimit,
}

impl Zygote {
    pub(in crate::process) fn start(
        roles: &[&dyn AnyRole],
        options: &Options,
    ) -> Result<Self, SpawnError> {
        let admit = |role: &&dyn AnyRole| {
            let name = lookup::name_of(*role, options.executable.is_some())?;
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
        let has_warm_up = roles.iter().any(|role| role.has_warm_up());
        let roles = roles.iter().map(admit).collect::<Result<Vec<_>, _>>()?;
        let zygote = Self {
            roles,
            environment: common.unwrap_or_default(),
            has_warm_up,
            forks_ahead: false,
            options: options.clone(),
            current: PerProcess::new(),
        };
        zygote.current().map(|_| zygote)
    }

    /// For a zygote with one role. Once it has been asked twice, it always has the next child ready.
    pub(super) fn forking_ahead(self) -> Self {
        Self { forks_ahead: true, ..self }
    }

    fn current(&self) -> Result<Arc<Mutex<Incarnation>>, SpawnError> {
        self.current.try_get(|| {
            Ok(Mutex::new(Incarnation {
                requests: self.exec()?,
                restarts: RestartLimit::default(),
            }))
        })
    }

    pub(in crate::process) fn child(&self) -> Result<Child, SpawnError> {
        Ok(self.current()?.lock().requests.zygote.clone())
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

        prepare::fork(link, Needs::of(role, policy), options, || {
            // One request at a time, so each answer is known to be for its own.
            let current = self.current()?;
            let mut current = current.lock();
            // A zygote may have died at any moment before this, so it gets a second chance.
            if let Some(process) = current.requests.fork(index, self.forks_ahead)? {
                return Ok(process);
            }
            self.replace(&mut current)?;
            current
                .requests
                .fork(index, self.forks_ahead)?
                .ok_or_else(|| refusal("it died or hung twice in a row"))
        })
    }

    fn replace(&self, current: &mut Incarnation) -> Result<(), SpawnError> {
        current.requests.zygote.kill();
        current.restarts.admit_now(NAME)?;
        current.requests = self.exec()?;
        Ok(())
    }

    fn exec(&self) -> Result<ForkRequests, SpawnError> {
        // The link stays on a socket, since the zygote's children would inherit any shared memory.
        let (ours, theirs) = link_over::<forking::Broker>(Transport::Socket)?;
        let (environment, has_warm_up) = (self.environment.clone(), self.has_warm_up);
        let has_view = self.roles.iter().any(|(_, it)| Plan::for_role(it.clone()).has_view());
        let needs = Needs { name: NAME, has_view, environment, has_warm_up, ..Needs::default() };
        let task = Task::Zygote { roles: self.roles.clone() };
        let child = prepare::exec(task, theirs.end, needs, &self.options)?;
        let requests = ours.open()?;
        never_block_on(&requests);
        Ok(ForkRequests::new(child, requests))
    }
}
