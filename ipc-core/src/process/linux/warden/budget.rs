//! One budget for a sandbox: the memory and the tasks of all its processes together.
//!
//! The kernel keeps no such count without a cgroup, so the warden measures it. It looks again before
//! the room that is left could have been filled, and so more often as that room shrinks.

use std::path::Path;
use std::time::{Duration, Instant};

use nix::errno::Errno;
use nix::sched::{CpuSet, sched_getaffinity};
use nix::unistd::Pid;

use super::mappings::Mappings;
use super::memfds::Memfds;
use super::processes::{self, Process};
use super::scratch;
use super::ward::Ward;
use crate::process::watching::FILL_RATE;
use crate::sandbox::linux::Resource;
use crate::sandbox::policy::Grant;
use crate::sys::Deadline;
use crate::sys::seccomp::{Caller, Response};

/// Past this many cores, the memory bus bounds that rate.
const MAX_CORES: usize = 8;

const MIN_INTERVAL: Duration = Duration::from_millis(2);

const MAX_INTERVAL: Duration = Duration::from_secs(1);

/// The same for a sandbox that can start tasks, which must be counted however much room is left.
const MAX_INTERVAL_WITH_TASKS: Duration = Duration::from_millis(50);

/// The wait is at least this many times as long as measuring took, which bounds what that costs.
const REST: u32 = 4;

/// A process that ends during a pass leaves its share of a page to those measured after it, so one
/// pass can count a page twice. The lesser of each process's two readings cannot.
const SHARE_PASSES: usize = 2;

/// The limit that a sandbox has gone over.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(in crate::process::platform) enum Excess {
    Memory,
    Tasks,
}

pub(super) struct Budget<'a> {
    ward: &'a Ward,
    root: Pid,
    /// Bytes a second that all its tasks together could fill.
    fill_rate: f64,
    max_interval: Duration,
    pub memfds: Memfds,
    mappings: Mappings,
    pub next_check: Deadline,
}

impl<'a> Budget<'a> {
    pub(super) fn new(ward: &'a Ward, root: Pid) -> Self {
        let has_tasks = ward.plan.is_program() || ward.plan.policy.has(Grant::Threads);
        let (cores, max_interval) =
            if has_tasks { (allowed_cores(), MAX_INTERVAL_WITH_TASKS) } else { (1, MAX_INTERVAL) };
        Self {
            ward,
            root,
            fill_rate: FILL_RATE * cores.clamp(1, MAX_CORES) as f64,
            max_interval,
            memfds: Memfds::default(),
            mappings: Mappings::default(),
            next_check: Deadline::after(MIN_INTERVAL * REST),
        }
    }

    fn limit(&self, resource: Resource) -> u64 {
        self.ward.plan.policy.limit_on(resource)
    }

    /// The sandbox's processes, without a keeper and its init.
    fn processes(&self) -> Vec<Process> {
        let is_program = self.ward.plan.is_program();
        let helpers = usize::from(is_program)
            + usize::from(is_program && self.ward.footing.has_own_processes);
        let most = self.limit(Resource::Tasks).saturating_add(helpers as u64);
        processes::find(self.root, is_program, most).into_iter().skip(helpers).collect()
    }

    pub(super) fn check_if_due(&mut self) -> Result<(), Excess> {
        if !self.next_check.has_passed() {
            return Ok(());
        }
        let (start, limit, processes) =
            (Instant::now(), self.limit(Resource::Memory), self.processes());
        if processes.iter().map(|process| process.threads).sum::<u64>()
            > self.limit(Resource::Tasks)
        {
            return Err(Excess::Tasks);
        }
        let files = match (&self.ward.mounted_scratch, &self.ward.scratch) {
            (Some(root), _) => scratch::size_of_mount(root),
            (None, Some(path)) => scratch::size_of_directory(Path::new(path), &processes, limit),
            (None, None) => 0,
        };
        self.mappings.recount(&processes);
        let shared =
            files.saturating_add(self.memfds.bytes()).saturating_add(self.mappings.bytes());
        let total = |sizes: &[u64]| sizes.iter().copied().fold(shared, u64::saturating_add);
        let mut sizes: Vec<u64> = processes.iter().map(|process| process.memory).collect();
        for _ in 0..SHARE_PASSES {
            if total(&sizes) > limit && processes.len() > 1 {
                for (size, process) in sizes.iter_mut().zip(&processes) {
                    *size = process.own_memory().min(*size);
                }
            }
        }
        // Forks that come and go can thin a process's share, but its pages are there all the same.
        let largest = processes.iter().map(|process| process.memory).max().unwrap_or(0);
        let room = limit.checked_sub(total(&sizes).max(total(&[largest]))).ok_or(Excess::Memory)?;
        self.next_check = Deadline::after(self.time_to_fill(room).max(start.elapsed() * REST));
        Ok(())
    }

    fn time_to_fill(&self, room: u64) -> Duration {
        Duration::from_secs_f64(room as f64 / self.fill_rate).clamp(MIN_INTERVAL, self.max_interval)
    }

    /// Answers an `mmap` of new shared memory. All that decides is in the call's own registers.
    pub(super) fn admit_mapping(&mut self, caller: &Caller<'_>) -> Result<Response, Errno> {
        let (length, limit) = (caller.arguments[1], self.limit(Resource::Memory));
        let is_too_much = |mappings: &Mappings| mappings.bytes().saturating_add(length) > limit;
        self.mappings.settle(caller.thread);
        if self.mappings.is_due(length, limit) || is_too_much(&self.mappings) {
            self.mappings.recount(&self.processes());
        }
        if is_too_much(&self.mappings) {
            return Err(Errno::ENOMEM);
        }
        self.mappings.add(caller.thread, length);
        Ok(Response::Continue)
    }
}

/// How many cores this thread may run on. A child inherits the same.
fn allowed_cores() -> usize {
    let Ok(allowed) = sched_getaffinity(Pid::from_raw(0)) else { return 1 };
    (0..CpuSet::count()).filter(|&core| allowed.is_set(core) == Ok(true)).count()
}
