//! The processor time of another thread or process.

use std::time::Duration;

use nix::time::ClockId;

#[derive(Debug, Clone, Copy)]
pub(crate) struct ProcessorClock(ClockId);

impl ProcessorClock {
    /// Any thread of this process can read it, for as long as the calling thread runs.
    pub(crate) fn of_this_thread() -> Option<Self> {
        /// The low bits of a clock's ID that select one thread, and the scheduler's count of its time.
        const THREAD_TIME: i32 = 0b110;
        Some(Self(ClockId::from_raw(!nix::unistd::gettid().as_raw() << 3 | THREAD_TIME)))
    }

    #[cfg(feature = "multi-process")]
    pub(crate) fn of_process(id: u32) -> Option<Self> {
        ClockId::pid_cpu_clock_id(nix::unistd::Pid::from_raw(id.try_into().ok()?)).ok().map(Self)
    }

    pub(crate) fn read(self) -> Option<Duration> {
        self.0.now().ok().map(Duration::from)
    }
}
