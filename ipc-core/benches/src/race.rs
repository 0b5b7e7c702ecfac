//! Runs entrants in turn, round after round, and compares them within each round.

use crate::timing::Timing;

/// Entrants alternate, so that a slow spell of the machine costs all of them alike.
const ROUNDS: usize = 15;

/// Sets itself up, times one operation, and tears itself down.
pub type Entrant = (&'static str, Box<dyn Fn() -> Timing>);

pub fn entrant(name: &'static str, measure: impl Fn() -> Timing + 'static) -> Entrant {
    (name, Box::new(measure))
}

/// The entrant that shows whether the cores share a cache. A host can change that at any time.
pub const CACHE_LINE: &str = "cache line";

/// Microseconds within which a cache line goes there and back if they do.
const SHARED_CACHE: f64 = 0.2;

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
        }
        let means_of = |wanted| {
            let index = self.entrants.iter().position(|(name, _)| *name == wanted)?;
            Some(rounds[index].iter().map(|round| round.mean).collect::<Vec<_>>())
        };
        let groups: Vec<(&str, Vec<usize>)> = match means_of(CACHE_LINE) {
            None => vec![("", (0..ROUNDS).collect())],
            Some(trips) => {
                let (shared, apart) = (0..ROUNDS).partition(|&round| trips[round] < SHARED_CACHE);
                vec![(" with a shared cache", shared), (" with separate caches", apart)]
            }
        };
        let mut missed = 0;
        for &(ours, other, target) in &self.targets {
            let [our_means, other_means] = [ours, other].map(|name| means_of(name).unwrap());
            for (condition, rounds) in groups.iter().filter(|(_, rounds)| !rounds.is_empty()) {
                let ratios =
                    sorted(rounds.iter().map(|&round| other_means[round] / our_means[round]));
                let (ratio, count) = (ratios[ratios.len() / 2], ratios.len());
                let verdict = if ratio >= target { "met" } else { "MISSED" };
                println!(
                    "  {ours} is {ratio:.2}x the speed of {other}{condition}, in {count} rounds; target {target:.2}x {verdict}"
                );
                missed += usize::from(ratio < target);
            }
        }
        missed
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
