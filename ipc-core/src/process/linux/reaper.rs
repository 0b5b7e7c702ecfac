//! One thread, which never ends, that spawns every child, relays its output and reaps it.
//!
//! A child's parent-death signal fires when the *thread* that spawned it ends, so no other thread
//! will do.

use std::io::{self, PipeReader, Read};
use std::os::fd::{AsFd, OwnedFd};
use std::sync::atomic::Ordering;
use std::sync::{Arc, OnceLock, mpsc};
use std::time::Duration;
use std::{mem, thread};

use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use parking_lot::{Mutex, MutexGuard};

use super::backtrace::MAX_FRAME_BYTES;
use super::cgroup::Cgroup;
use super::relay::{OutputPipe, Relay};
use super::side_channels::SideChannels;
use super::temp_dir::TempDir;
use super::{before_main, keeper, report, warden};
use crate::process::watching::liveness::{Liveness, Runner};
use crate::process::watching::logs;
use crate::process::{Exit, Usage};
use crate::sys::process::at_exit;
use crate::sys::{Alarm, Deadline, PerProcess, ProcessorClock, children, crash};

/// How often to look at every child while `poll` fails, as it does when the limit on open files has
/// been lowered below the number that it watches.
const POLL_RETRY: Duration = Duration::from_millis(10);

/// How long an exiting thread waits for the reaper, the logger or the relay's lock. It may itself be
/// what holds one up, as when a signal handler calls `exit`.
const EXIT_TIMEOUT: Duration = Duration::from_secs(5);

type Job = Box<dyn FnOnce(&mut Vec<Watched>) + Send>;

static REAPER: PerProcess<Reaper> = PerProcess::new();

pub(super) struct Reaper {
    jobs: mpsc::Sender<Job>,
    alarm: Arc<Alarm>,
    pub relay: Arc<Mutex<Relay>>,
}

/// What the parent holds for a child until it ends.
pub(super) struct Resources {
    /// It does not block.
    pub report: PipeReader,
    pub cgroup: Option<Cgroup>,
    pub temp_dir: Option<TempDir>,
    /// The most bytes of another process's peak memory that the kernel may count as the child's.
    pub inherited_peak: u64,
}

#[derive(Debug)]
struct Process {
    pidfd: OwnedFd,
    side: Arc<SideChannels>,
    /// Set as it is reaped.
    total_usage: OnceLock<Usage>,
}

impl Process {
    /// `None` once it has been reaped, and for a keeper, whose figures are not its program's.
    fn usage_so_far(&self) -> Option<Usage> {
        if self.side.keeps_a_program.load(Ordering::Relaxed) {
            return None;
        }
        let id = warden::id_of(self.pidfd.as_fd())?;
        let clock = ProcessorClock::of_process(id.as_raw().cast_unsigned());
        let usage = Usage {
            processor_time: clock.and_then(ProcessorClock::read),
            peak_memory: warden::Status::of(id).and_then(|status| status.peak_memory()),
        };
        // If it was reaped meanwhile, the ID may have been another's.
        warden::id_of(self.pidfd.as_fd()).map(|_| usage)
    }
}

impl Runner for Process {
    fn stop(&self) -> bool {
        keeper::kill(self.pidfd.as_fd(), self.side.keeps_a_program.load(Ordering::Relaxed));
        false
    }

    fn ask_to_stop(&self) {
        if self.side.keeps_a_program.load(Ordering::Relaxed) {
            keeper::ask_to_stop(self.pidfd.as_fd());
        }
    }

    fn ask_for_frames(&self) -> bool {
        let is_wanted = self.side.backtrace.is_some();
        if is_wanted {
            children::kill(self.pidfd.as_fd(), crash::TIME_IS_UP);
        }
        is_wanted
    }

    fn resume(&self) {
        children::resume(self.pidfd.as_fd());
    }

    fn id(&self) -> Option<u32> {
        warden::id_of(self.pidfd.as_fd()).map(|id| id.as_raw().cast_unsigned())
    }

    fn processor_time(&self) -> Option<Duration> {
        ProcessorClock::of_process(self.id()?)?.read()
    }

    fn usage(&self) -> Usage {
        self.usage_so_far().unwrap_or_else(|| self.total_usage())
    }

    fn total_usage(&self) -> Usage {
        self.total_usage.get().copied().unwrap_or_default()
    }
}

struct Watched {
    liveness: Arc<Liveness>,
    process: Arc<Process>,
    resources: Resources,
}

impl Reaper {
    pub(super) fn get() -> io::Result<Arc<Self>> {
        REAPER.try_get(Self::start)
    }

    fn start() -> io::Result<Self> {
        before_main::heed_children()?;
        let ((jobs, queue), alarm) = (mpsc::channel(), Arc::new(Alarm::new()?));
        let relay = Arc::new(Mutex::new(Relay::new(alarm.clone())));
        let reaper = Self { jobs, alarm: alarm.clone(), relay: relay.clone() };
        let work = move || reap_for_ever(&queue, &alarm, &relay);
        thread::Builder::new().name("child reaper".into()).spawn(work)?;
        at_exit(pass_on_last_output);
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
        pidfd: OwnedFd,
        side: Arc<SideChannels>,
        resources: Resources,
    ) -> Arc<Liveness> {
        let process = Arc::new(Process { pidfd, side, total_usage: OnceLock::new() });
        let liveness = Liveness::new(process.side.role, process.clone());
        if let Some(temp_dir) = &resources.temp_dir {
            temp_dir.belongs_to(&liveness);
        }
        let child = Watched { liveness: liveness.clone(), process, resources };
        self.submit(Box::new(move |children| children.push(child)));
        liveness
    }

    fn submit(&self, job: Job) {
        let _ = self.jobs.send(job);
        self.alarm.raise();
    }
}

/// What children have printed and logged must not end with this process.
extern "C" fn pass_on_last_output() {
    // A fork inherits this handler, but no reaper.
    let Ok(reaper) = REAPER.try_get(|| Err(())) else { return };
    let (relay, (done, outcome)) = (reaper.relay.clone(), mpsc::channel::<()>());
    reaper.submit(Box::new(move |children| {
        children.iter().for_each(|child| relay.lock().pass_on_waiting(&mut child.text()));
        drop(done);
    }));
    let _ = outcome.recv_timeout(EXIT_TIMEOUT);
    let promised =
        reaper.relay.try_lock_for(EXIT_TIMEOUT).map(|mut it| mem::take(&mut it.promised));
    let deadline = Deadline::after(EXIT_TIMEOUT);
    promised.into_iter().flatten().for_each(|text| _ = text.recv_timeout(deadline.left()));
    let has_all_records = logs::catch_up(EXIT_TIMEOUT);
    if let Some(mut relay) = reaper.relay.try_lock_for(EXIT_TIMEOUT) {
        if !has_all_records {
            relay.say(
                "warning: children's last log records are missing, since the logger is behind",
            );
        }
        relay.finish();
    }
}

fn reap_for_ever(jobs: &mpsc::Receiver<Job>, alarm: &Alarm, relay: &Mutex<Relay>) {
    let mut children = Vec::<Watched>::new();
    loop {
        let is_behind = !relay.lock().is_empty();
        let ready = wait(alarm, &children, is_behind);
        for (child, (has_ended, has_output)) in mem::take(&mut children).into_iter().zip(ready) {
            if has_output {
                relay.lock().take_some(&mut child.text());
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
    let outputs: Vec<_> =
        children.iter().map(|child| child.text().pipe().filter(|_| !is_behind)).collect();
    let stderr = io::stderr();
    let mut watched: Vec<_> =
        children.iter().map(|child| readable(child.process.pidfd.as_fd())).collect();
    watched.extend(outputs.iter().flatten().map(|pipe| readable(pipe.as_fd())));
    watched.push(readable(alarm.as_fd()));
    watched.extend(is_behind.then(|| PollFd::new(stderr.as_fd(), PollFlags::POLLOUT)));
    if poll(&mut watched, PollTimeout::NONE).is_err_and(|error| error != Errno::EINTR) {
        thread::sleep(POLL_RETRY);
        return vec![(true, !is_behind); children.len()];
    }

    let is_ready = |polled: &PollFd<'_>| polled.any() != Some(false);
    let (processes, pipes) = watched.split_at(children.len());
    let mut pipes = pipes.iter();
    let has_output =
        outputs.iter().map(|output| output.is_some() && pipes.next().is_some_and(is_ready));
    processes.iter().map(is_ready).zip(has_output).collect()
}

impl Watched {
    fn text(&self) -> MutexGuard<'_, OutputPipe> {
        self.process.side.text.lock()
    }

    /// Reaps the child and publishes its exit. Returns `Some(self)` if it is still running.
    fn reap(mut self) -> Option<Self> {
        let exit = match self.status() {
            Ok(None) => return Some(self),
            Ok(Some(status)) => self.explain(status),
            Err(_) => Exit::Unknown,
        };
        self.process.side.close();
        // Whoever waits finds the output printed, the descriptors closed and the directories removed.
        let (liveness, temp_dir) = (self.liveness.clone(), self.resources.temp_dir.take());
        drop(self);
        match temp_dir.filter(|it| it.path().exists()) {
            None => liveness.end(exit),
            // The child controls how long removing its directory takes, so another thread does it.
            // If no thread starts, dropping the closure removes the directory here.
            Some(temp_dir) => {
                let (owner, same_exit) = (liveness.clone(), exit.clone());
                let remove = move || {
                    drop(temp_dir);
                    owner.end(same_exit);
                };
                if thread::Builder::new().name("temp dir".into()).spawn(remove).is_err() {
                    liveness.end(exit);
                }
            }
        }
        None
    }

    /// Reaps the child if it has ended, and keeps what it used.
    fn status(&self) -> io::Result<Option<children::Status>> {
        let pidfd = self.process.pidfd.as_fd();
        let Ok(reaped) = children::status(pidfd) else { return children::status_of_reaped(pidfd) };
        let Some((status, totals)) = reaped else { return Ok(None) };
        let _ = self.process.total_usage.set(Usage {
            processor_time: Some(totals.processor_time),
            peak_memory: Some(totals.peak_memory).filter(|&it| it > self.resources.inherited_peak),
        });
        Ok(Some(status))
    }

    fn explain(&mut self, status: children::Status) -> Exit {
        let mut words = [0; report::MAX_REPORT + MAX_FRAME_BYTES];
        let length = self.resources.report.read(&mut words).unwrap_or(0);
        let words = &words[..length];
        if let Some(attempt) = report::attempt(&words[..length.min(report::MAX_REPORT)]) {
            let _ = self.process.side.blocked.set(attempt);
        }
        // A child that is killed at its deadline must not pass that off as something else.
        let is_killed = status == children::Status::Signalled(nix::libc::SIGKILL);
        let verdict = self.liveness.verdict();
        let exit =
            report::explain(status, if is_killed && verdict.is_some() { &[] } else { words });
        let side = &self.process.side;
        if let Some(slot) = &side.backtrace {
            let timeout = verdict.filter(|it| *it == Exit::TimedOut);
            match report::backtrace(words, timeout.as_ref().unwrap_or(&exit)) {
                // A caller is likely to panic in turn, and these should come before its own.
                panic if matches!(exit, Exit::Panicked(_)) && timeout.is_none() => {
                    *slot.lock() = panic
                }
                other => other.into_iter().for_each(|it| side.print_later(it)),
            }
        }
        self.resources.cgroup.as_ref().and_then(|cgroup| cgroup.explain(&exit)).unwrap_or(exit)
    }
}
