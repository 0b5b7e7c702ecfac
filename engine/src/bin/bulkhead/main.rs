//! The `bulkhead` command.

#![forbid(unsafe_code)]

mod arguments;
mod bench;
mod demo;
#[cfg(feature = "multi-process")]
mod doctor;
mod fetch;
mod output;
mod render;
mod verbose;

use std::io::{self, Write};
use std::process::ExitCode;

use arguments::{Arguments, Command};
use clap::CommandFactory;

type Failure = Box<dyn std::error::Error>;

fn main() -> ExitCode {
    let own_roles = [
        #[cfg(feature = "multi-process")]
        ipc_core::sandbox::doctor::ROLE,
    ];
    ipc_core::dispatch(&[engine::ROLES, bench::ROLES, &own_roles].concat());
    let (Arguments { command, common, .. }, benchmark) = Arguments::read();
    if common.verbose {
        verbose::show_events();
    }
    let outcome = match command {
        None => benchmark
            .map_or_else(|| demo::run(&common), |benchmark| bench::run(&benchmark, &common)),
        Some(Command::Render(arguments)) => render::run(arguments, &common),
        Some(Command::Fetch(arguments)) => fetch::run(arguments, &common),
        #[cfg(feature = "multi-process")]
        Some(Command::Doctor { json }) => doctor::run(json, &common),
        Some(Command::Protocols) => common.lock_down(None).and_then(|_| Ok(print_protocols()?)),
        Some(Command::Completions { shell }) => {
            common.lock_down(None).and_then(|_| Ok(print_completions(shell)?))
        }
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            let _ = writeln!(io::stderr(), "bulkhead: {error}");
            ExitCode::FAILURE
        }
    }
}

fn print_protocols() -> io::Result<()> {
    let sections = contracts::PROTOCOLS
        .iter()
        .map(|spec| format!("## {}\n\n```mermaid\n{}```\n", spec.name(), spec.mermaid()));
    io::stdout().write_all(sections.collect::<Vec<_>>().join("\n").as_bytes())
}

fn print_completions(shell: clap_complete::Shell) -> io::Result<()> {
    // Written by way of a buffer, since the generator panics on a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Arguments::command(), "bulkhead", &mut script);
    io::stdout().write_all(&script)
}
