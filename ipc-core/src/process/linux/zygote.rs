//! The parent's handle on a zygote, which it starts again if it dies.

use std::sync::Arc;

use parking_lot::Mutex;

use super::fork_requests::ForkRequests;
use super::prepare::{self, Needs, NewProcess};
use super::task::{Task, forking};
use crate::process::declaring::{lookup, registry};
use crate::process::launching::bootstrap::RoleName;
use crate::process::launching::handshake::never_block_on;
use crate::process::launching::spawner::Options;
use crate::process::{AnyRole, Child, RestartLimit, SpawnError};
use crate::sandbox::Policy;
use crate::sandbox::linux::beyond_a_zygote;
use crate::session::unconnected::End;
use crate::sys::PerProcess;
use crate::{Transport, link_over};

const NAME: &str = "zygote";

#[derive(Debug)]
pub(in crate::process) struct Zygote {
    roles: Vec<(RoleName, Policy)>,
    /// Its variables are those that all its roles are granted, for their warm-ups.
    needs: Needs,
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
        let each: Vec<_> =
            roles.iter().map(|role| Needs::of(*role, &options.policy_of(*role))).collect();
        let mut environment = each.first().map(|it| it.environment.clone()).unwrap_or_default();
        environment.retain(|variable| each.iter().all(|it| it.environment.contains(variable)));
        let has_view = each.iter().any(|it| it.has_view);
        let has_warm_up = each.iter().any(|it| it.has_warm_up);
        let zygote = Self {
            roles: roles.iter().map(admit).collect::<Result<_, _>>()?,
            needs: Needs { name: NAME, has_view, environment, has_warm_up, ..Needs::default() },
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

        // No process has `link` until it is given its orders.
        let prepared = prepare::prepare(Task::Forked, link, Needs::of(role, policy), options)?;
        let process = self.ask(index)?.ok_or_else(|| refusal("it died or hung twice in a row"))?;
        prepared.give_to(process, options)
    }

    fn ask(&self, role: usize) -> Result<Option<NewProcess>, SpawnError> {
        // One request at a time, so each answer is known to be for its own.
        let current = self.current()?;
        let Incarnation { requests, restarts } = &mut *current.lock();
        if let Some(process) = requests.fork(role, self.forks_ahead)? {
            return Ok(Some(process));
        }
        // A zygote may have died at any moment before this, so it gets a second chance.
        requests.zygote.kill();
        restarts.admit_now(NAME)?;
        *requests = self.exec()?;
        requests.fork(role, self.forks_ahead)
    }

    fn exec(&self) -> Result<ForkRequests, SpawnError> {
        // The link stays on a socket, since the zygote's children would inherit any shared memory.
        let (ours, theirs) = link_over::<forking::Broker>(Transport::Socket)?;
        let task = Task::Zygote { roles: self.roles.clone() };
        let child = prepare::exec(task, theirs.end, self.needs.clone(), &self.options)?;
        let requests = ours.open()?;
        never_block_on(&requests);
        Ok(ForkRequests::new(child, requests))
    }
}
