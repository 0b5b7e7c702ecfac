//! The ways to time one round.

use std::time::{Duration, Instant};
use std::{fs, thread};

/// The kernel counts idle time in steps of 10 ms, so a shorter round gets no processor time.
const SHORTEST_FOR_PROCESSOR: Duration = Duration::from_millis(100);

/// Microseconds for one operation.
#[derive(Clone, Copy)]
pub struct Timing {
    pub mean: f64,
    /// `None` where operations overlap.
    pub p99: Option<f64>,
    /// Of every core together, so it holds the peer's time and the kernel's.
    pub processor: Option<f64>,
}

/// For `count` operations that `run` does at once, after a tenth as many to warm up.
pub fn together(count: u32, mut run: impl FnMut(u32)) -> Timing {
    run(count / 10);
    let (idle, started) = (idle_time(), Instant::now());
    run(count);
    let (wall, cores) = (started.elapsed(), thread::available_parallelism().unwrap().get());
    let busy = (wall * cores as u32).saturating_sub(idle_time() - idle);
    let processor = (wall >= SHORTEST_FOR_PROCESSOR).then(|| micros(busy) / f64::from(count));
    Timing { mean: micros(wall) / f64::from(count), p99: None, processor }
}

/// For `count` operations back to back. A second pass gives the p99, since the clock takes time too.
pub fn each(count: u32, mut operation: impl FnMut()) -> Timing {
    let timing = together(count, |count| (0..count).for_each(|_| operation()));
    Timing { p99: paced(count, Duration::ZERO, operation).p99, ..timing }
}

/// Like [`each`], from inside one task.
pub fn each_awaited(
    runtime: &tokio::runtime::Runtime,
    count: u32,
    operation: impl AsyncFn(),
) -> Timing {
    let mut times = Vec::new();
    let timing = together(count, |count| {
        times.clear();
        runtime.block_on(async {
            for _ in 0..count {
                let started = Instant::now();
                operation().await;
                times.push(started.elapsed());
            }
        });
    });
    Timing { p99: Some(p99(times)), ..timing }
}

/// For `count` operations, each after an untimed `pause`. Dropping a result is untimed too.
pub fn paced<T>(count: u32, pause: Duration, mut operation: impl FnMut() -> T) -> Timing {
    let mut once = |_| {
        thread::sleep(pause);
        let started = Instant::now();
        let _result = operation();
        started.elapsed()
    };
    once(0);
    let times: Vec<_> = (0..count).map(once).collect();
    let mean = micros(times.iter().sum()) / f64::from(count);
    Timing { mean, p99: Some(p99(times)), processor: None }
}

fn p99(mut times: Vec<Duration>) -> f64 {
    times.sort();
    micros(times[times.len() * 99 / 100])
}

fn micros(time: Duration) -> f64 {
    time.as_secs_f64() * 1e6
}

/// Of every core together, since the machine started.
fn idle_time() -> Duration {
    let uptime = fs::read_to_string("/proc/uptime").unwrap();
    Duration::from_secs_f64(uptime.split_whitespace().nth(1).unwrap().parse().unwrap())
}
