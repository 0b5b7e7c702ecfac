//! The parent's handle on a running role.

use std::sync::{Arc, Weak};
use std::task::{Wake, Waker};
use std::time::Duration;

use crate::process::watching::backlog::Backlog;
use crate::process::watching::debugger;
use crate::process::watching::liveness::Liveness;
use crate::process::{Exit, Usage};
use crate::sandbox::{Denial, Layers, Policy};
use crate::session::Connection;
use crate::session::set::{Watchable, sealed};
use crate::sys::{Deadline, Socket};
use crate::{Endpoint, Error};

/// How long a child that nobody holds has to notice its closed link and finish.
const GRACE: Duration = Duration::from_secs(1);

/// A running role: a handle with which to wait for it, kill it, and learn why it ended.
///
/// ```
/// use std::time::Duration;
///
/// use ipc_core::process::Exit;
/// use ipc_core::{Function, Role};
///
/// static STUCK: Role<Function<(), ()>> = Role::function("stuck", |()| loop {});
/// ipc_core::register!(STUCK);
///
/// let (child, stuck) = STUCK.spawn()?;
/// child.kill_after(Duration::from_millis(50));
///
/// // The link can say only that it closed. The child says why.
/// let error = stuck.call(()).wait().unwrap_err();
/// assert_eq!(child.wait(), Exit::TimedOut);
/// assert_eq!(child.explain(error).to_string(), "`stuck` was killed at its deadline");
/// # Ok::<(), ipc_core::process::SpawnError>(())
/// ```
///
/// The child is always reaped. Once this handle, its clones and its link are dropped, it has a second to
/// exit and is then killed. It also dies with this process, however that ends.
///
/// After a `fork`, the new process can neither kill it nor wait for it, and sees [`Exit::Unknown`].
#[derive(Debug, Clone)]
pub struct Child {
    guard: Arc<KillOnDrop>,
    layers: Layers,
    link: Weak<Connection>,
    #[cfg(linux_processes)]
    pub(in crate::process) audit: Option<Arc<crate::process::platform::Auditor>>,
    #[cfg(feature = "multi-process")]
    pub(in crate::process) side: Option<Arc<crate::process::platform::SideChannels>>,
    #[cfg(feature = "tracing")]
    exit_event: Option<Arc<crate::process::watching::events::ExitEvent>>,
}

#[derive(Debug)]
struct KillOnDrop(Arc<Liveness>);

impl Drop for KillOnDrop {
    fn drop(&mut self) {
        self.0.set_deadline(|deadline| deadline.or_sooner(Deadline::after(GRACE)));
    }
}

/// Closes a child's link when the child ends. What it has sent can still be read.
///
/// Death alone need not: a compromised child can send its own end away in an unfinished frame.
struct HangUp(Weak<Socket>);

impl Wake for HangUp {
    fn wake(self: Arc<Self>) {
        if let Some(socket) = self.0.upgrade() {
            socket.shut_down();
        }
    }
}

impl Child {
    pub(in crate::process) fn new(liveness: Arc<Liveness>, layers: Layers) -> Self {
        Self {
            #[cfg(feature = "tracing")]
            exit_event: super::events::spawned(&liveness, &layers),
            guard: Arc::new(KillOnDrop(liveness)),
            layers,
            link: Weak::new(),
            #[cfg(linux_processes)]
            audit: None,
            #[cfg(feature = "multi-process")]
            side: None,
        }
    }

    /// Whether it is a child of the process that this one was forked from.
    pub(in crate::process) fn is_inherited(&self) -> bool {
        self.liveness().is_inherited()
    }

    /// Whether a debugger is attached to it, so that no timeout should end it. Ask again after
    /// [`debugger::RECHECK`].
    pub(in crate::process) fn is_held_by_debugger(&self) -> bool {
        debugger::holds(self.id())
    }

    /// Passes on what it has printed and logged so far, and logs its exit if it has ended.
    pub(in crate::process) fn deliver_output(&self) -> Backlog {
        if self.is_inherited() {
            return Backlog::default();
        }
        #[cfg(feature = "multi-process")]
        let backlog = self.side.as_ref().map(|side| side.deliver()).unwrap_or_default();
        #[cfg(not(feature = "multi-process"))]
        let backlog = Backlog::default();
        #[cfg(linux_processes)]
        if let Some(audit) = &self.audit {
            audit.print_policy();
        }
        #[cfg(feature = "tracing")]
        if let Some(event) = &self.exit_event {
            event.log();
        }
        backlog
    }

    fn wait_until(&self, deadline: Deadline) -> Option<Exit> {
        let exit = self.liveness().wait(deadline)?;
        self.deliver_output().wait(deadline.or_sooner(self.liveness().deadline()));
        Some(exit)
    }

    pub(in crate::process) fn tie_to(&mut self, endpoint: &impl Endpoint) {
        let connection = &endpoint.__link().hold;
        let _ = connection.companion.set(self.guard.clone());
        self.link = Arc::downgrade(connection);
        let hang_up = Waker::from(Arc::new(HangUp(Arc::downgrade(&connection.socket))));
        sealed::Watchable::wake_when_ready(self, hang_up);
    }

    pub(in crate::process) fn liveness(&self) -> &Arc<Liveness> {
        &self.guard.0
    }

    /// The role's name.
    pub fn name(&self) -> &'static str {
        self.liveness().name
    }

    /// The process ID, for display. `None` for a thread, and once the child has ended.
    pub fn id(&self) -> Option<u32> {
        self.liveness().id()
    }

    /// The processor time that it has used so far. Unlike the time that has passed, that does not
    /// grow while it waits for a busy machine.
    ///
    /// `None` once the child has ended, and where the system does not tell.
    pub fn processor_time(&self) -> Option<Duration> {
        self.liveness().processor_time()
    }

    /// The processor time and the peak memory that it has used so far, or in all once it has ended.
    ///
    /// Only a Linux process has a peak memory, or any figure after its end. In the moment during which
    /// it ends it may have none, so [`wait`](Self::wait) for a child whose link has closed.
    ///
    /// After the end, Linux gives the larger of an executed child's peak and its parent's. So such a
    /// child then has a peak only if it outgrew this process, and none if the launcher of a
    /// [`Lockdown`](crate::sandbox::Lockdown) started it. A fork of a zygote always has one.
    ///
    /// A [`Command`](crate::process::Command) has figures only after its end: the time of the program
    /// and of the processes that it waited for, and the peak of the largest.
    pub fn usage(&self) -> Usage {
        self.liveness().usage()
    }

    /// The layers that confine it.
    pub fn layers(&self) -> &Layers {
        &self.layers
    }

    /// In [audit mode](crate::process::Spawner::audit), the narrowest policy for all that it has done so far.
    pub fn audited_policy(&self) -> Option<Policy> {
        #[cfg(linux_processes)]
        if let Some(audit) = &self.audit {
            return Some(audit.narrowest());
        }
        None
    }

    /// If it has ended as [`Exit::Blocked`], what it was killed for and what its policy lacks.
    pub fn denial(&self) -> Option<Denial> {
        #[cfg(linux_processes)]
        if let (Some(side), Some(Exit::Blocked(Some(_)))) = (&self.side, self.try_wait()) {
            return side.denial();
        }
        None
    }

    /// Kills it, without waiting.
    ///
    /// A thread cannot be killed. Its link is cut instead, and it counts as ended.
    pub fn kill(&self) {
        self.liveness().kill(Exit::Killed);
    }

    /// Kills it unless it has ended within `timeout`. A later call replaces the deadline.
    ///
    /// With `RUST_BACKTRACE` set, it first gets up to 200 ms to send its stack frames.
    /// The deadline waits while a [debugger](crate::guide::policies#debugging) is attached to it.
    pub fn kill_after(&self, timeout: Duration) {
        self.liveness().set_deadline(|_| Deadline::after(timeout));
    }

    /// Withdraws the deadline of [`kill_after`](Self::kill_after).
    pub fn cancel_deadline(&self) {
        self.liveness().set_deadline(|_| Deadline::NEVER);
    }

    /// Blocks until it has ended. A role that serves its link ends only when that is closed.
    pub fn wait(&self) -> Exit {
        self.wait_until(Deadline::NEVER).unwrap_or(Exit::Unknown)
    }

    /// Blocks until it has ended, or gives `None` after `timeout`.
    pub fn wait_timeout(&self, timeout: Duration) -> Option<Exit> {
        self.wait_until(Deadline::after(timeout))
    }

    /// How it ended, if it has.
    pub fn try_wait(&self) -> Option<Exit> {
        self.wait_timeout(Duration::ZERO)
    }

    /// Completes when it has ended, under any executor. Dropping the future leaves the child running.
    pub async fn exited(&self) -> Exit {
        let exit = self.liveness().exited().await;
        // Waiting for stderr would take a thread, and this may run under any executor.
        let _ = self.deliver_output();
        exit
    }

    /// Lets calls in flight finish, closes the link whoever holds it, and waits for the child.
    ///
    /// A [`Command`](crate::process::Command)'s program has no link, and is sent SIGTERM.
    ///
    /// If all that takes longer than `drain`, it kills the child. The link of a child from
    /// [`spawn_on`](crate::process::Spawner::spawn_on) is not this handle's to close, so close that first.
    pub fn shutdown(&self, drain: Duration) -> Exit {
        let deadline = Deadline::after(drain);
        if let Some(link) = self.link.upgrade().filter(|_| !self.is_inherited()) {
            let _ = link.wait(deadline, |core| core.is_drained().then_some(Ok(())));
            link.with(|core| core.fail(Error::Closed));
        }
        self.liveness().ask_to_stop();
        let mut exit = self.wait_until(deadline);
        while exit.is_none() && self.is_held_by_debugger() {
            exit = self.wait_timeout(debugger::RECHECK);
        }
        exit.unwrap_or_else(|| {
            self.liveness().kill(Exit::TimedOut);
            self.liveness().wait(Deadline::NEVER);
            self.wait_until(deadline).unwrap_or(Exit::Unknown)
        })
    }
}

impl Watchable for Child {}

impl sealed::Watchable for Child {
    fn wake_when_ready(&self, waker: Waker) {
        if self.liveness().poll(&waker).is_some() {
            waker.wake();
        }
    }
}
