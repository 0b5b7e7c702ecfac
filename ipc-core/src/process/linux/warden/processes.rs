//! Finds a sandbox's processes, and what each uses, in `/proc`.

use std::fs;
use std::io::Read;
use std::os::fd::{AsRawFd, BorrowedFd};
use std::time::Duration;

use nix::time::{ClockId, clock_gettime};
use nix::unistd::Pid;

use crate::sys::on_behalf::share_memory;

/// How long the child of a `vfork` may take to execute its program.
const VFORK_TIME: Duration = Duration::from_millis(500);

/// The unit of the times in `/proc`.
const TICK: Duration = Duration::from_millis(10);

/// The text of one of `/proc`'s files of lines such as `RssAnon:  12 kB`.
#[derive(Debug)]
pub(in crate::process::platform) struct Status(String);

impl Status {
    fn read(path: &str) -> Option<Self> {
        // Such a file gives no size, so `fs::read` would start with a few bytes at a time.
        let mut bytes = Vec::with_capacity(4096);
        fs::File::open(path).ok()?.take(u64::MAX).read_to_end(&mut bytes).ok()?;
        Some(Self(String::from_utf8_lossy(&bytes).into_owned()))
    }

    pub(in crate::process::platform) fn of(task: Pid) -> Option<Self> {
        Self::read(&format!("/proc/{task}/status"))
    }

    pub(in crate::process::platform) fn own() -> Option<Self> {
        Self::read("/proc/thread-self/status")
    }

    pub(in crate::process::platform) fn field(&self, name: &str) -> Option<&str> {
        self.0.lines().find_map(|line| Some(line.strip_prefix(name)?.strip_prefix(':')?.trim()))
    }

    pub(in crate::process::platform) fn ids(&self, name: &str) -> Option<Vec<u32>> {
        self.field(name)?.split_whitespace().map(|id| id.parse().ok()).collect()
    }

    pub(in crate::process::platform) fn number(&self, name: &str) -> Option<u64> {
        self.field(name)?.trim_end_matches(" kB").parse().ok()
    }

    fn bytes(&self, names: &[&str]) -> Option<u64> {
        names.iter().map(|name| Some(self.number(name)? << 10)).sum()
    }

    pub(super) fn process(&self) -> Option<Pid> {
        self.field("Tgid")?.parse().ok().map(Pid::from_raw)
    }

    pub(in crate::process::platform) fn umask(&self) -> Option<u32> {
        u32::from_str_radix(self.field("Umask")?, 8).ok()
    }

    pub(in crate::process::platform) fn peak_memory(&self) -> Option<u64> {
        self.bytes(&["VmHWM"])
    }

    /// Its private pages wherever they are now, and the kernel's tables for them.
    fn memory(&self) -> Option<u64> {
        self.bytes(&["RssAnon", "VmPTE"]).map(|bytes| bytes + self.bytes(&["VmSwap"]).unwrap_or(0))
    }
}

/// `None` once the process has been reaped.
pub(in crate::process::platform) fn id_of(pidfd: BorrowedFd<'_>) -> Option<Pid> {
    let info = Status::read(&format!("/proc/thread-self/fdinfo/{}", pidfd.as_raw_fd()))?;
    info.field("Pid")?.parse().ok().filter(|&id| id > 0).map(Pid::from_raw)
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Process {
    /// One of its threads that has not ended. The first one may have.
    pub task: Pid,
    pub threads: u64,
    /// In bytes. Pages that it shares with its forks count in full.
    pub memory: u64,
    /// Its parent's `task`.
    parent: Option<Pid>,
}

impl Process {
    /// Its memory with each shared page divided among the sharers. That takes far longer to find.
    pub(super) fn own_memory(&self) -> u64 {
        if self.parent.is_some_and(|parent| self.borrows_from(parent)) {
            return 0;
        }
        let shares = Status::read(&format!("/proc/{}/smaps_rollup", self.task));
        let shares = shares.and_then(|shares| shares.bytes(&["Pss_Anon", "SwapPss"]));
        // Read last, since the shares are also missing if the process has just ended.
        let memory = Status::of(self.task).and_then(|status| match shares {
            Some(shares) => Some(shares + status.bytes(&["VmPTE"])?),
            None => status.memory(),
        });
        memory.unwrap_or(0)
    }

    /// Whether it runs in its parent's memory, as the child of a `vfork` does.
    fn borrows_from(&self, parent: Pid) -> bool {
        // Where the host will not compare them, a new process of its parent's size may be one.
        // The parent's other threads can change that size meanwhile.
        share_memory(parent, self.task).unwrap_or_else(|_| {
            let sizes = [parent, self.task, parent].map(|task| Status::of(task)?.memory());
            let [Some(before), Some(own), Some(after)] = sizes else { return false };
            (before.min(after)..=before.max(after)).contains(&own)
                && age_of(self.task).is_none_or(|age| age < VFORK_TIME)
        })
    }
}

/// `root` and, if it `has_children`, its descendants, oldest first. It stops once they have over
/// `most` threads.
pub(super) fn find(root: Pid, has_children: bool, most: u64) -> Vec<Process> {
    let (mut found, mut total) = (Vec::new(), 0);
    let mut pending = std::collections::VecDeque::from([(root, None)]);
    while let Some((pid, parent)) = pending.pop_front().filter(|_| total <= most) {
        let Some(status) = Status::of(pid) else { continue };
        let threads = status.number("Threads").unwrap_or(1);
        let is_simple = threads == 1 || (!has_children && status.memory().is_some());
        let tasks = if is_simple { vec![pid] } else { numbers_in(&format!("/proc/{pid}/task")) };
        let of_a_thread =
            || tasks.iter().find_map(|&task| Some((task, Status::of(task)?.memory()?)));
        let (task, memory) =
            status.memory().map(|it| (pid, it)).or_else(of_a_thread).unwrap_or((pid, 0));
        for thread in tasks.iter().filter(|_| has_children) {
            let list = fs::read_to_string(format!("/proc/{pid}/task/{thread}/children"))
                .unwrap_or_default();
            let children = list.split_whitespace().filter_map(|number| number.parse().ok());
            pending.extend(children.map(|child| (Pid::from_raw(child), Some(task))));
        }
        total += threads;
        found.push(Process { task, threads, memory, parent });
    }
    found
}

fn age_of(task: Pid) -> Option<Duration> {
    let Status(line) = Status::read(&format!("/proc/{task}/stat"))?;
    let ticks: u64 = line.rsplit_once(')')?.1.split_whitespace().nth(19)?.parse().ok()?;
    let now = Duration::from(clock_gettime(ClockId::CLOCK_BOOTTIME).ok()?);
    Some(now.saturating_sub(TICK.mul_f64(ticks as f64)))
}

fn numbers_in(directory: &str) -> Vec<Pid> {
    let entries = fs::read_dir(directory).into_iter().flatten().flatten();
    entries.filter_map(|it| it.file_name().to_str()?.parse().ok()).map(Pid::from_raw).collect()
}
