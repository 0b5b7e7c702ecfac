//! Runs a role on a thread of this process, with no sandbox.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, OnceLock, Weak, mpsc};
use std::time::Duration;
use std::{io, thread};

use crate::process::declaring::role::{Erased, panic_message};
use crate::process::watching::liveness::{Liveness, Runner};
use crate::process::{AnyRole, Child, EncodedValue, Exit, Role, SpawnError};
use crate::sandbox::Layers;
use crate::sys::{ProcessorClock, Socket};
use crate::{Start, Unconnected};

/// Bytes of stack: as much as the role would have as a process's main thread.
const STACK: usize = 8 << 20;

#[derive(Debug)]
struct Thread {
    /// The role's end of its link.
    socket: Weak<Socket>,
    /// Set by the thread as it starts.
    clock: OnceLock<Option<ProcessorClock>>,
}

impl Runner for Thread {
    fn stop(&self) -> bool {
        if let Some(socket) = self.socket.upgrade() {
            socket.shut_down();
        }
        true
    }

    fn processor_time(&self) -> Option<Duration> {
        self.clock.get().map_or(Some(Duration::ZERO), |&clock| clock?.read())
    }
}

pub(in crate::process) fn spawn<E: Start>(
    role: Role<E>,
    link: Unconnected<E>,
    value: EncodedValue,
) -> Result<Child, SpawnError> {
    let endpoint = link.open_with(role.size_limit)?;
    let socket = Arc::downgrade(&endpoint.__link().hold.socket);
    let runner = Arc::new(Thread { socket, clock: OnceLock::new() });
    let liveness = Liveness::new(role.name(), runner.clone());
    let child = Child::new(liveness.clone(), Layers::default());
    let (tell, warmed_up) = mpsc::channel();
    thread::Builder::new().name(role.name().to_owned()).stack_size(STACK).spawn(move || {
        runner.clock.get_or_init(ProcessorClock::of_this_thread);
        let warm_up = role.run_warm_up(&value);
        let is_ready = warm_up.is_ok();
        let _ = tell.send(warm_up);
        if is_ready {
            // The payload outlives the report, since its destructor could panic again.
            let outcome = catch_unwind(AssertUnwindSafe(|| role.run_with(endpoint)));
            liveness.end(match &outcome {
                Ok(Ok(())) => Exit::Success,
                Ok(Err(error)) => Exit::Failed(error.as_str().into()),
                Err(panic) => Exit::Panicked(panic_message(&**panic).into()),
            });
        }
    })?;
    let warm_up = warmed_up.recv().map_err(io::Error::other)?;
    warm_up.map(|()| child).map_err(|cause| SpawnError::Setup(role.name(), cause.into()))
}
