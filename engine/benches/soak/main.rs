//! Looks for leaks, for costs that grow faster than the work, and for limits that are slow to bite.
//!
//! `cargo bench -p engine --bench soak [-- endurance|scaling|limits]` exits with 1 on a miss.

mod endurance;
mod limits;
mod scaling;
#[path = "../../../tests/services/support/mod.rs"]
#[expect(dead_code, unused_imports, reason = "the tests use the rest")]
mod support;

use std::alloc::System;
use std::fmt::Arguments;
use std::process::ExitCode;

use cap::Cap;

/// Counts the bytes that are allocated and not yet freed. Resident memory also has the gaps between
/// them, so it cannot tell a slow leak from fragmentation. Every part of the soak runs with
/// this allocator, and so does every role.
#[global_allocator]
static ALLOCATOR: Cap<System> = Cap::new(System, usize::MAX);

#[derive(Default)]
struct Verdicts {
    misses: usize,
}

impl Verdicts {
    fn record(&mut self, is_met: bool, figures: Arguments) {
        println!("{} {figures}", if is_met { "ok  " } else { "MISS" });
        self.misses += usize::from(!is_met);
    }
}

fn main() -> ExitCode {
    engine::dispatch();
    let wanted = std::env::args().skip(1).find(|word| !word.starts_with('-'));
    let mut verdicts = Verdicts::default();
    let parts = [
        ("endurance", endurance::run as fn(&mut Verdicts)),
        ("scaling", scaling::run),
        ("limits", limits::run),
    ];
    let is_known = |wanted: &String| parts.iter().any(|(name, _)| name == wanted);
    assert!(wanted.as_ref().is_none_or(is_known), "there is no part called {wanted:?}");
    for (name, run) in parts {
        if wanted.as_ref().is_none_or(|wanted| wanted == name) {
            println!("{name}");
            run(&mut verdicts);
        }
    }
    if verdicts.misses == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
