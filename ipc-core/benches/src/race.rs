//! Runs entrants in turn, round after round, and compares their medians.

use std::time::{Duration, Instant};

/// Entrants alternate, so that a slow spell of the machine costs all of them alike.
const ROUNDS: usize = 9;

/// Sets itself up, measures one operation's mean time, and tears itself down.
pub type Entrant = (&'static str, Box<dyn Fn() -> Duration>);

pub fn entrant(name: &'static str, measure: impl Fn() -> Duration + 'static) -> Entrant {
    (name, Box::new(measure))
}

pub struct Race {
    pub name: &'static str,
    pub entrants: Vec<Entrant>,
    /// Our entrant, another, and how many times as fast as that one ours must be.
    pub targets: Vec<(&'static str, &'static str, f64)>,
}

impl Race {
    /// Prints the results, and returns the number of targets missed.
    pub fn run(&self) -> usize {
        let mut times = vec![Vec::new(); self.entrants.len()];
        for _ in 0..ROUNDS {
            for ((_, measure), times) in self.entrants.iter().zip(&mut times) {
                times.push(measure().as_secs_f64() * 1e6);
            }
        }
        println!("\n{}", self.name);
        for ((name, _), times) in self.entrants.iter().zip(&mut times) {
            times.sort_by(f64::total_cmp);
            let (fastest, median, slowest) = (times[0], times[ROUNDS / 2], times[ROUNDS - 1]);
            println!("  {name:<28} {median:>10.3} us   ({fastest:.3} to {slowest:.3})");
        }
        let median = |wanted| {
            let index = self.entrants.iter().position(|(name, _)| *name == wanted).unwrap();
            times[index][ROUNDS / 2]
        };
        let missed = self.targets.iter().filter(|&&(ours, other, target)| {
            let ratio = median(other) / median(ours);
            let verdict = if ratio >= target { "met" } else { "MISSED" };
            println!("  {ours} is {ratio:.2}x the speed of {other}; target {target:.2}x {verdict}");
            ratio < target
        });
        missed.count()
    }
}

/// The mean time of `count` operations that `run` does at once, after a tenth as many to warm up.
pub fn mean(count: u32, mut run: impl FnMut(u32)) -> Duration {
    run(count / 10);
    let started = Instant::now();
    run(count);
    started.elapsed() / count
}

/// The mean time of `count` operations, each after an untimed `pause`. Dropping its result is
/// untimed too.
pub fn mean_paced<T>(count: u32, pause: Duration, mut operation: impl FnMut() -> T) -> Duration {
    let mut once = |_| {
        std::thread::sleep(pause);
        let started = Instant::now();
        let _result = operation();
        started.elapsed()
    };
    once(0);
    (0..count).map(once).sum::<Duration>() / count
}

/// Reads every byte. The length is a multiple of eight.
pub fn checksum(bytes: &[u8]) -> u64 {
    let words = bytes.as_chunks().0.iter().map(|&word| u64::from_ne_bytes(word));
    words.fold(0, u64::wrapping_add)
}

/// The checksum of `length` copies of `byte`.
pub fn checksum_of_fill(byte: u8, length: usize) -> u64 {
    u64::from_ne_bytes([byte; 8]).wrapping_mul(length as u64 / 8)
}
