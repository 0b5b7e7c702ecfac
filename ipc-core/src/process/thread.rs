//! Runs a role on a thread of this process, with no sandbox.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Weak};
use std::thread;

use super::liveness::{Liveness, Runner};
use super::role::{Erased, panic_message};
use super::{AnyRole, Child, EncodedValue, Exit, Role, SpawnError};
use crate::sandbox::Layers;
use crate::sys::Socket;
use crate::{Start, Unconnected};

/// Bytes of stack: as much as the role would have as a process's main thread.
const STACK: usize = 8 << 20;

/// The role's end of its link.
#[derive(Debug)]
struct Thread(Weak<Socket>);

impl Runner for Thread {
    fn stop(&self) -> bool {
        self.0.upgrade().inspect(|socket| socket.shut_down());
        true
    }
}

pub(super) fn spawn<E: Start>(
    role: Role<E>,
    link: Unconnected<E>,
    value: EncodedValue,
) -> Result<Child, SpawnError> {
    let endpoint = link.open_with(role.size_limit)?;
    let liveness = Liveness::new(
        role.name(),
        Arc::new(Thread(Arc::downgrade(&endpoint.__link().hold.socket))),
    );
    let child = Child::new(liveness.clone(), Layers::default());
    thread::Builder::new().name(role.name().to_owned()).stack_size(STACK).spawn(move || {
        let outcome = catch_unwind(AssertUnwindSafe(|| {
            role.run_warm_up(&value)?;
            role.run_with(endpoint)
        }));
        liveness.end(match outcome {
            Ok(Ok(())) => Exit::Success,
            Ok(Err(error)) => Exit::Failed(error.into()),
            Err(panic) => Exit::Panicked(panic_message(&*panic).into()),
        });
    })?;
    Ok(child)
}
