//! Measures ipc-core across real processes, beside its peers and the bare limits.
//!
//! Words on the command line pick the races whose names hold one of them.

mod bulk;
mod calls;
mod commands;
mod floor;
mod frames;
mod host;
mod iceoryx;
mod messages;
mod race;
mod spawning;
mod streams;
mod timing;

use std::process::ExitCode;

fn main() -> ExitCode {
    ipc_core::dispatch(&[&messages::ECHO, &frames::VIEWER, &streams::SINK]);
    procspawn::init();
    let words: Vec<_> = std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    let races = [
        calls::races(),
        bulk::races(),
        messages::races(),
        frames::races(),
        streams::races(),
        spawning::races(),
        commands::races(),
    ];
    let chosen = races.iter().flatten().filter(|race| {
        words.is_empty() || words.iter().any(|word| race.name.contains(word.as_str()))
    });
    match chosen.map(race::Race::run).sum() {
        0usize => ExitCode::SUCCESS,
        missed => {
            eprintln!("{missed} targets were missed");
            ExitCode::FAILURE
        }
    }
}
