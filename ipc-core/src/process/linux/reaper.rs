//! One thread, which never ends, that spawns every child, relays its output and reaps it.
//!
//! A child's parent-death signal fires when the *thread* that spawned it ends, so no other thread
//! will do.

use std::io::{self, PipeReader, Read};
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::sync::{Arc, mpsc};
use std::{fs, thread};

use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use parking_lot::Mutex;

use super::cgroup::Cgroup;
use super::output::Output;
use super::relay::{OutputPipe, Relay};
use super::report;
use crate::process::liveness::{Liveness, Runner};
use crate::process::{Exit, logs};
use crate::sys;
use crate::sys::{Alarm, PerProcess};

type Job = Box<dyn FnOnce(&mut Vec<Watched>) + Send>;

pub(super) struct Reaper {
    jobs: mpsc::Sender<Job>,
    alarm: Arc<Alarm>,
    relay: Arc<Mutex<Relay>>,
}

/// What the parent holds for a child until it ends. The pipes do not block.
pub(super) struct Resources {
    pub output: PipeReader,
    pub report: PipeReader,
    pub cgroup: Option<Cgroup>,
    pub logs: Option<Arc<logs::Source>>,
    pub wants_backtrace: bool,
}

#[derive(Debug)]
struct Process(OwnedFd);

impl Runner for Process {
    fn stop(&self) -> bool {
        sys::process::kill(self.0.as_fd());
        false
    }

    fn id(&self) -> Option<u32> {
        let info = fs::read_to_string(format!("/proc/self/fdinfo/{}", self.0.as_raw_fd())).ok()?;
        info.lines().find_map(|line| line.strip_prefix("Pid:"))?.trim().parse().ok()
    }
}

struct Watched {
    liveness: Arc<Liveness>,
    process: Arc<Process>,
    output: Arc<Output>,
    report: PipeReader,
    cgroup: Option<Cgroup>,
}

impl Reaper {
    pub(super) fn get() -> io::Result<Arc<Self>> {
        static REAPER: PerProcess<Reaper> = PerProcess::new();
        REAPER.try_get(Self::start)
    }

    fn start() -> io::Result<Self> {
        let (jobs, queue) = mpsc::channel();
        let reaper = Self { jobs, alarm: Arc::new(Alarm::new()?), relay: Arc::default() };
        let (alarm, relay) = (reaper.alarm.clone(), reaper.relay.clone());
        let work = move || reap_for_ever(&queue, &alarm, &relay);
        thread::Builder::new().name("child reaper".into()).spawn(work)?;
        Ok(reaper)
    }

    /// Runs `job` on the reaper's thread, and waits for it.
    pub(super) fn run<T: Send + 'static>(
        &self,
        job: impl FnOnce() -> T + Send + 'static,
    ) -> io::Result<T> {
        let (done, outcome) = mpsc::channel();
        self.submit(Box::new(move |_| drop(done.send(job()))));
        outcome.recv().map_err(io::Error::other)
    }

    /// From here on, the child is sure to be reaped.
    pub(super) fn adopt(
        &self,
        name: &'static str,
        pidfd: OwnedFd,
        resources: Resources,
    ) -> (Arc<Liveness>, Arc<Output>) {
        let Resources { output, report, cgroup, logs, wants_backtrace } = resources;
        let (process, text) = (Arc::new(Process(pidfd)), OutputPipe::new(name, output));
        let liveness = Liveness::new(name, process.clone());
        let output = Arc::new(Output::new(name, text, self.relay.clone(), logs, wants_backtrace));
        let child =
            Watched { liveness: liveness.clone(), process, output: output.clone(), report, cgroup };
        self.submit(Box::new(move |children| children.push(child)));
        (liveness, output)
    }

    fn submit(&self, job: Job) {
        let _ = self.jobs.send(job);
        self.alarm.raise();
    }
}

fn reap_for_ever(jobs: &mpsc::Receiver<Job>, alarm: &Alarm, relay: &Mutex<Relay>) {
    let mut children = Vec::<Watched>::new();
    loop {
        let is_behind = !relay.lock().is_empty();
        let ready = wait(alarm, &children, is_behind);
        for (child, (has_ended, has_output)) in std::mem::take(&mut children).into_iter().zip(ready)
        {
            if has_output {
                relay.lock().take_some(&mut child.output.text.lock());
            }
            children.extend(if has_ended { child.reap() } else { Some(child) });
        }
        relay.lock().flush();
        alarm.clear();
        jobs.try_iter().for_each(|job| job(&mut children));
    }
}

/// For each child, whether it may have ended and whether it has output.
fn wait(alarm: &Alarm, children: &[Watched], is_behind: bool) -> Vec<(bool, bool)> {
    let readable = |descriptor| PollFd::new(descriptor, PollFlags::POLLIN);
    // While stderr is full, children's pipes fill in turn, which holds back only those that print.
    let outputs: Vec<_> = children
        .iter()
        .map(|child| child.output.text.lock().pipe().filter(|_| !is_behind))
        .collect();
    let stderr = io::stderr();
    let mut watched: Vec<_> =
        children.iter().map(|child| readable(child.process.0.as_fd())).collect();
    watched.extend(outputs.iter().flatten().map(|pipe| readable(pipe.as_fd())));
    watched.push(readable(alarm.as_fd()));
    watched.extend(is_behind.then(|| PollFd::new(stderr.as_fd(), PollFlags::POLLOUT)));
    let _ = poll(&mut watched, PollTimeout::NONE);

    let is_ready = |polled: &PollFd<'_>| polled.any() != Some(false);
    let (processes, pipes) = watched.split_at(children.len());
    let mut pipes = pipes.iter();
    let has_output =
        outputs.iter().map(|output| output.is_some() && pipes.next().is_some_and(is_ready));
    processes.iter().map(is_ready).zip(has_output).collect()
}

impl Watched {
    /// Gives the child back if it still runs.
    fn reap(mut self) -> Option<Self> {
        let exit = match sys::process::status(self.process.0.as_fd(), true) {
            Ok(None) => return Some(self),
            Ok(Some(status)) => {
                let mut words = [0; report::MAX_REPORT];
                let length = self.report.read(&mut words).unwrap_or(0);
                if let Some(frames) = &self.output.frames {
                    *frames.lock() = report::frames(&words[..length]);
                }
                report::explain(status, &words[..length])
            }
            Err(_) => Exit::Unknown,
        };
        let is_out_of_memory = matches!(exit, Exit::Signalled(_))
            && self.cgroup.as_ref().is_some_and(Cgroup::has_killed);
        self.output.close();
        // Whoever waits finds the output printed, the descriptors closed and the cgroup removed.
        let liveness = self.liveness.clone();
        drop(self);
        liveness.end(if is_out_of_memory { Exit::OutOfMemory } else { exit });
        None
    }
}
