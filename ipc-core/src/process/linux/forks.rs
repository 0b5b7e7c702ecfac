//! Fresh processes for one role, forked from a zygote that lasts only while they are wanted.
//!
//! Forks of one zygote share its address layout, so each zygote serves for a short time and the next
//! has a new one. That also leaves no process behind when the calls stop.
//!
//! Each fork is process 1 of its PID namespace, so it ignores a `SIGKILL` that it sends itself.

use std::env;
use std::path::PathBuf;
use std::sync::{Arc, Weak};
use std::task::Wake;
use std::time::{Duration, Instant};

use nix::unistd::{Gid, Uid, getegid, geteuid};
use parking_lot::Mutex;

use super::Zygote;
use super::prepare::exec_role;
use crate::process::launching::spawner::Options;
use crate::process::watching::timer::Timer;
use crate::process::{AnyRole, Child, SpawnError};
use crate::sandbox::linux::beyond_a_zygote;
use crate::session::unconnected::End;
use crate::sys::PerProcess;

/// How long one zygote serves. Starting it takes about a four-hundredth of that.
const LIFETIME: Duration = Duration::from_secs(2);

/// How long retiring a zygote waits for a call that is using it.
const LOCK_TIMEOUT: Duration = Duration::from_millis(10);

#[derive(Debug)]
pub(in crate::process) struct Forks(PerProcess<Slot>);

type Slot = Mutex<Option<Serving>>;

#[derive(Debug)]
struct Serving {
    /// `None` if it could not start. The role is then started by exec, which either works or
    /// reports the error under the role's name.
    zygote: Option<Arc<Zygote>>,
    /// A program that has dropped its privileges must not get children with the old ones, nor one
    /// that has changed its working directory children in the old one.
    owner: (Uid, Gid, Option<PathBuf>),
    end: Timer,
}

impl Forks {
    pub(in crate::process) fn new() -> Self {
        Self(PerProcess::new())
    }

    /// Forks a child from the zygote. It starts the role by exec instead if forks would share more
    /// than their address layout, or if no zygote can hold the role.
    pub(in crate::process) fn spawn(
        &self,
        role: &dyn AnyRole,
        link: End,
        options: &Options,
    ) -> Result<Child, SpawnError> {
        let policy = options.policy_of(role);
        // All forks would share whatever a warm-up opens or seeds. They also share namespaces,
        // which a system call that the policy allows by name might reach.
        let is_plain = !role.has_warm_up() && policy.allowed_by_name().next().is_none();
        if is_plain
            && beyond_a_zygote(&policy).is_none()
            && let Some(zygote) = self.zygote(role, options)?
        {
            match zygote.fork(role, link.duplicate()?, options) {
                // These come before any child has the link.
                Err(error @ (SpawnError::Zygote(..) | SpawnError::RestartLimit(..))) => {
                    log_fallback(role, &error);
                }
                outcome => return outcome,
            }
        }
        exec_role(role, link, options)
    }

    fn zygote(
        &self,
        role: &dyn AnyRole,
        options: &Options,
    ) -> Result<Option<Arc<Zygote>>, SpawnError> {
        let (slot, owner) =
            (self.0.get(Slot::default), (geteuid(), getegid(), env::current_dir().ok()));
        let mut serving = slot.lock();
        if serving
            .as_ref()
            .is_none_or(|serving| serving.owner != owner || serving.end.at <= Instant::now())
        {
            let zygote = match Zygote::start(&[role], options) {
                // An exec would fare no better.
                Err(error @ (SpawnError::Io(_) | SpawnError::Nested(_))) => return Err(error),
                started => started.inspect_err(|error| log_fallback(role, error)).ok(),
            };
            let zygote = zygote.map(|zygote| Arc::new(zygote.forking_ahead()));
            let retire = Arc::new(Retire(Arc::downgrade(&slot)));
            let end = Timer::new(Instant::now() + LIFETIME, retire.into())?;
            *serving = Some(Serving { zygote, owner, end });
        }
        Ok(serving.as_ref().and_then(|serving| serving.zygote.clone()))
    }
}

#[cfg_attr(not(feature = "tracing"), expect(unused_variables))]
fn log_fallback(role: &dyn AnyRole, error: &SpawnError) {
    #[cfg(feature = "tracing")]
    tracing::warn!(target: "ipc_core", role = role.name(), %error, "a child is executed, not forked");
}

struct Retire(Weak<Slot>);

impl Wake for Retire {
    fn wake(self: Arc<Self>) {
        // This runs on the timer thread, so blocking here would delay every deadline. Giving up is
        // safe, since a thread that holds the lock for long is starting the next zygote.
        if let Some(slot) = self.0.upgrade()
            && let Some(mut serving) = slot.try_lock_for(LOCK_TIMEOUT)
        {
            serving.take_if(|serving| serving.end.at <= Instant::now());
        }
    }
}
