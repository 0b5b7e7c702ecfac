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
mod instructions;
mod messages;
mod race;
mod spawning;
mod streams;
mod timing;

use std::process::ExitCode;

ipc_core::register!(messages::ECHO, frames::VIEWER, streams::SINK);

fn main() -> ExitCode {
    procspawn::init();
    // Cargo sets `LD_LIBRARY_PATH`. Each program that a peer starts would search that for its
    // libraries, which makes `/bin/true` an eighth slower.
    // SAFETY: no other thread has started.
    unsafe { std::env::remove_var("LD_LIBRARY_PATH") };
    if let [_, argument, mounts] = &std::env::args().collect::<Vec<_>>()[..]
        && argument == floor::fresh::ARGUMENT
    {
        floor::fresh::serve(mounts.parse().unwrap());
        return ExitCode::SUCCESS;
    }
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
    let is_chosen = |name: &str| words.is_empty() || words.iter().any(|word| name.contains(word));
    let counted = is_chosen(instructions::NAME).then(instructions::run);
    let mut chosen = races.iter().flatten().filter(|race| is_chosen(race.name)).peekable();
    assert!(chosen.peek().is_some() || counted.is_some(), "no row's name holds any of {words:?}");
    match chosen.map(race::Race::run).chain(counted).sum() {
        0usize => ExitCode::SUCCESS,
        missed => {
            eprintln!("{missed} targets were missed");
            ExitCode::FAILURE
        }
    }
}
