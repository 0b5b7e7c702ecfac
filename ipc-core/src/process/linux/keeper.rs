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
use super::relay::{Relay, Source};
use crate::process::Exit;
use crate::process::life::{Body, Life};
use crate::sandbox::linux::report;
use crate::sys;
use crate::transport::park::Alarm;

type Job = Box<dyn FnOnce(&mut Vec<Ward>) + Send>;

#[derive(Clone)]
pub(super) struct Keeper {
    jobs: mpsc::Sender<Job>,
    alarm: Arc<Alarm>,
}

/// What the parent holds for a child until it ends. The pipes do not block.
pub(super) struct Belongings {
    pub output: PipeReader,
    pub report: PipeReader,
    pub cgroup: Option<Cgroup>,
}

#[derive(Debug)]
struct Process(OwnedFd);

impl Body for Process {
    fn stop(&self) -> bool {
        sys::process::kill(self.0.as_fd());
        false
    }

    fn id(&self) -> Option<u32> {
        let info = fs::read_to_string(format!("/proc/self/fdinfo/{}", self.0.as_raw_fd())).ok()?;
        info.lines().find_map(|line| line.strip_prefix("Pid:"))?.trim().parse().ok()
    }
}

struct Ward {
    life: Arc<Life>,
    process: Arc<Process>,
    output: Source,
    report: PipeReader,
    cgroup: Option<Cgroup>,
}

impl Keeper {
    pub(super) fn get() -> io::Result<Self> {
        static KEEPER: Mutex<Option<Keeper>> = Mutex::new(None);
        let mut slot = KEEPER.lock();
        if let Some(keeper) = &*slot {
            return Ok(keeper.clone());
        }
        let (jobs, queue) = mpsc::channel();
        let keeper = Self { jobs, alarm: Arc::new(Alarm::new()?) };
        let alarm = keeper.alarm.clone();
        thread::Builder::new().name("child keeper".into()).spawn(move || keep(&queue, &alarm))?;
        Ok(slot.insert(keeper).clone())
    }

    /// Runs `job` on the keeper's thread, and waits for it.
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
        belongings: Belongings,
    ) -> Arc<Life> {
        let Belongings { output, report, cgroup } = belongings;
        let process = Arc::new(Process(pidfd));
        let life = Life::new(name, process.clone());
        let ward =
            Ward { life: life.clone(), process, output: Source::new(name, output), report, cgroup };
        self.submit(Box::new(move |wards| wards.push(ward)));
        life
    }

    fn submit(&self, job: Job) {
        let _ = self.jobs.send(job);
        self.alarm.raise();
    }
}

fn keep(jobs: &mpsc::Receiver<Job>, alarm: &Alarm) {
    let (mut wards, mut relay) = (Vec::<Ward>::new(), Relay::default());
    loop {
        let ready = wait(alarm, &wards, &relay);
        for (mut ward, (has_ended, has_output)) in std::mem::take(&mut wards).into_iter().zip(ready)
        {
            if has_output {
                relay.take_some(&mut ward.output);
            }
            wards.extend(if has_ended { ward.reap(&mut relay) } else { Some(ward) });
        }
        relay.flush();
        alarm.clear();
        jobs.try_iter().for_each(|job| job(&mut wards));
    }
}

/// For each ward, whether it may have ended and whether it has output.
fn wait(alarm: &Alarm, wards: &[Ward], relay: &Relay) -> Vec<(bool, bool)> {
    let readable = |descriptor| PollFd::new(descriptor, PollFlags::POLLIN);
    // While stderr is full, children's pipes fill in turn, which holds back only those that print.
    let outputs: Vec<_> =
        wards.iter().map(|ward| ward.output.pipe().filter(|_| relay.is_empty())).collect();
    let stderr = io::stderr();
    let mut watched: Vec<_> = wards.iter().map(|ward| readable(ward.process.0.as_fd())).collect();
    watched.extend(outputs.iter().flatten().copied().map(readable));
    watched.push(readable(alarm.as_fd()));
    watched.extend((!relay.is_empty()).then(|| PollFd::new(stderr.as_fd(), PollFlags::POLLOUT)));
    let _ = poll(&mut watched, PollTimeout::NONE);

    let is_ready = |polled: &PollFd<'_>| polled.any() != Some(false);
    let (processes, pipes) = watched.split_at(wards.len());
    let mut pipes = pipes.iter();
    let has_output =
        outputs.iter().map(|output| output.is_some() && pipes.next().is_some_and(is_ready));
    processes.iter().map(is_ready).zip(has_output).collect()
}

impl Ward {
    /// Gives the ward back if it still runs.
    fn reap(mut self, relay: &mut Relay) -> Option<Self> {
        let exit = match sys::process::status(self.process.0.as_fd(), true) {
            Ok(None) => return Some(self),
            Ok(Some(status)) => {
                let mut words = [0; report::MAX_REPORT];
                let length = self.report.read(&mut words).unwrap_or(0);
                report::explain(status, &words[..length])
            }
            Err(_) => Exit::Unknown,
        };
        let is_out_of_memory = matches!(exit, Exit::Signalled(_))
            && self.cgroup.as_ref().is_some_and(Cgroup::has_killed);
        relay.take_rest(&mut self.output);
        relay.flush();
        // Whoever waits finds the output printed, the descriptors closed and the cgroup removed.
        let life = self.life.clone();
        drop(self);
        life.end(if is_out_of_memory { Exit::OutOfMemory } else { exit });
        None
    }
}
