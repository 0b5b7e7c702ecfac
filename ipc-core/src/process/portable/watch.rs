//! The threads that serve one child: they receive from it, relay its output, and see it end.

use std::sync::Arc;
use std::time::Duration;
use std::{io, thread};

use super::budget::{Budget, Limits};
use super::confine::PANIC_STATUS;
use super::confine::reporting::{self, parent::InOpen};
use super::output::Output;
use super::prepare::TempDir;
use crate::process::launching::life::FAILURE_STATUS;
use crate::process::watching::backlog::Backlog;
use crate::process::watching::liveness::{Liveness, Runner};
use crate::process::watching::logs;
use crate::process::{Exit, Signal};
use crate::sys::os::{Pipe, Process};
use crate::sys::{Socket, Status};
use crate::transport::bridge::{Bridge, Kin};

/// What the parent holds for a child until it ends.
pub(super) struct Resources {
    pub report: reporting::Parent,
    pub logs: Option<Arc<logs::Source>>,
    pub temp_dir: Option<TempDir>,
    pub limits: Limits,
}

/// All that a child has to say beside its link: printed text and log records.
#[derive(Debug)]
pub(in crate::process) struct SideChannels {
    output: Arc<Output>,
    logs: Option<Arc<logs::Source>>,
}

impl SideChannels {
    pub(in crate::process) fn deliver(&self) -> Backlog {
        let has_caught_up = self.output.catch_up();
        if let Some(logs) = &self.logs {
            logs.deliver_waiting();
        }
        if has_caught_up {
            return Backlog::default();
        }
        let output = self.output.clone();
        Backlog::new(move |deadline| _ = output.catch_up_within(deadline.left()))
    }
}

impl Runner for Process {
    fn stop(&self) -> bool {
        self.kill();
        false
    }

    fn id(&self) -> Option<u32> {
        Some(Process::id(self))
    }

    fn processor_time(&self) -> Option<Duration> {
        Process::processor_time(self)
    }
}

/// From here on, the child is sure to be reaped. The socket is the first of its bridge.
pub(super) fn watch(
    role: &'static str,
    started: (Arc<Process>, Pipe, Pipe),
    resources: Resources,
) -> io::Result<(Arc<Liveness>, Arc<SideChannels>, Socket)> {
    let process = started.0.clone();
    start_threads(role, started, resources).inspect_err(|_| {
        process.kill();
        let _ = process.wait();
    })
}

fn start_threads(
    role: &'static str,
    (process, pipe, output): (Arc<Process>, Pipe, Pipe),
    Resources { mut report, logs, temp_dir, limits }: Resources,
) -> io::Result<(Arc<Liveness>, Arc<SideChannels>, Socket)> {
    let liveness = Liveness::new(role, process.clone());
    let budget = Budget::new(liveness.clone(), process.clone(), limits);
    let (output, (bridge, socket)) =
        (Output::relay(role, output)?, Bridge::open(pipe, Kin::Parent)?);
    let side = Arc::new(SideChannels { output, logs });
    let served = Served { bridge: bridge.clone(), side: side.clone() };

    let child = liveness.clone();
    let reader = thread::Builder::new().name("child reader".into()).spawn(move || {
        if let Err(error) = bridge.receive() {
            child.kill(Exit::Failed(error.to_string().into()));
        }
    })?;
    let child = liveness.clone();
    thread::Builder::new().name("child reaper".into()).spawn(move || {
        let status = process.wait();
        // Whoever waits finds its last messages arrived, its output printed and its directory removed.
        served.bridge.hang_up();
        let _ = reader.join();
        let exit = status
            .map_or(Exit::Unknown, |status| explain(status, report.try_recv().ok().flatten()));
        drop((served, report, process, temp_dir, budget));
        child.end(exit);
    })?;
    Ok((liveness, side, socket))
}

/// Ends a child's other threads when it is dropped, whoever still holds the far ends of their pipes.
struct Served {
    bridge: Arc<Bridge>,
    side: Arc<SideChannels>,
}

impl Drop for Served {
    fn drop(&mut self) {
        self.bridge.close(None);
        self.side.output.finish();
        if let Some(logs) = &self.side.logs {
            logs.hang_up();
        }
    }
}

/// Joins the system's account of a child's end with the child's own.
fn explain(status: Status, report: Option<InOpen>) -> Exit {
    match (status, report) {
        (Status::Exited(FAILURE_STATUS), Some(InOpen::Failed(reason))) => Exit::Failed(reason),
        (Status::Exited(PANIC_STATUS) | Status::Crashed(_), Some(InOpen::Panicked(message))) => {
            Exit::Panicked(message)
        }
        (Status::Exited(0), _) => Exit::Success,
        (Status::Exited(code), _) => Exit::Code(code),
        (Status::Crashed(signal), _) => Exit::Crashed {
            signal: Signal(signal),
            address: None,
            lacked_memory: false,
            overflowed_stack: false,
        },
        (Status::Signalled(signal), _) => Exit::Signalled(Signal(signal)),
    }
}
