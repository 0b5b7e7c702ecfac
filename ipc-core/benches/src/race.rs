//! Runs entrants in turn, round after round, and compares their medians.

use crate::timing::Timing;

/// Entrants alternate, so that a slow spell of the machine costs all of them alike.
const ROUNDS: usize = 9;

/// Sets itself up, times one operation, and tears itself down.
pub type Entrant = (&'static str, Box<dyn Fn() -> Timing>);

pub fn entrant(name: &'static str, measure: impl Fn() -> Timing + 'static) -> Entrant {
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
        let mut rounds = vec![Vec::new(); self.entrants.len()];
        for _ in 0..ROUNDS {
            for ((_, measure), rounds) in self.entrants.iter().zip(&mut rounds) {
                rounds.push(measure());
            }
        }
        println!(
            "\n{:<32} {:>10} {:>10} {:>10}   rounds",
            self.name, "median us", "p99", "processor"
        );
        let mut medians = Vec::new();
        for ((name, _), rounds) in self.entrants.iter().zip(&rounds) {
            let means = sorted(rounds.iter().map(|round| round.mean));
            let (fastest, median, slowest) = (means[0], means[ROUNDS / 2], means[ROUNDS - 1]);
            let [p99, processor] = [|round: &Timing| round.p99, |round: &Timing| round.processor]
                .map(|figure| {
                    let figures = sorted(rounds.iter().filter_map(figure));
                    figures.get(ROUNDS / 2).map_or(String::new(), |median| format!("{median:.2}"))
                });
            println!(
                "  {name:<30} {median:>10.3} {p99:>10} {processor:>10}   {fastest:.3} to {slowest:.3}"
            );
            medians.push((*name, median));
        }
        let median = |wanted| medians.iter().find(|(name, _)| *name == wanted).unwrap().1;
        let missed = self.targets.iter().filter(|&&(ours, other, target)| {
            let ratio = median(other) / median(ours);
            let verdict = if ratio >= target { "met" } else { "MISSED" };
            println!("  {ours} is {ratio:.2}x the speed of {other}; target {target:.2}x {verdict}");
            ratio < target
        });
        missed.count()
    }
}

fn sorted(figures: impl Iterator<Item = f64>) -> Vec<f64> {
    let mut figures: Vec<_> = figures.collect();
    figures.sort_by(f64::total_cmp);
    figures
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
