//! The `bulkhead` command.

#![forbid(unsafe_code)]

mod advice;
mod arguments;
mod bench;
mod demo;
#[cfg(feature = "multi-process")]
mod doctor;
mod fetch;
mod host;
mod output;
mod render;
mod streams;
mod verbose;

use std::io::{self, IsTerminal, Write};
use std::process::ExitCode;

use arguments::{Arguments, Command};
use clap::CommandFactory;
use streams::Stream::{Stderr, Stdout};

type Failure = Box<dyn std::error::Error>;

fn main() -> ExitCode {
    let own_roles = [
        #[cfg(feature = "multi-process")]
        ipc_core::sandbox::doctor::ROLE,
    ];
    ipc_core::dispatch(&[engine::ROLES, bench::ROLES, &own_roles].concat());
    match run().and_then(|()| Ok(streams::check()?)) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            let _ = writeln!(Stderr, "bulkhead: {}", advice::describe(&*error));
            ExitCode::FAILURE
        }
    }
}

fn run() -> Result<(), Failure> {
    let (Arguments { command, common, .. }, benchmark) = match Arguments::read() {
        Ok(read) => read,
        Err(wrong_usage) if wrong_usage.use_stderr() => wrong_usage.exit(),
        Err(help) => return Ok(print_help(&help)?),
    };
    if common.verbose {
        verbose::show_events();
    }
    if common.accept_unproved {
        ipc_core::sandbox::accept_unproved();
    }
    if common.proxy().is_none() {
        advice::note_unused_proxy();
    }
    match command {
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
    }
}

/// Prints what `--help` or `--version` asks for. Only clap knows whether a terminal wants colours.
fn print_help(help: &clap::Error) -> io::Result<()> {
    if io::stdout().is_terminal() { help.print() } else { write!(Stdout, "{help}") }
}

fn print_protocols() -> io::Result<()> {
    let sections = contracts::PROTOCOLS
        .iter()
        .map(|spec| format!("## {}\n\n```mermaid\n{}```\n", spec.name(), spec.mermaid()));
    Stdout.write_all(sections.collect::<Vec<_>>().join("\n").as_bytes())
}

fn print_completions(shell: clap_complete::Shell) -> io::Result<()> {
    // Written by way of a buffer, since the generator panics on a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Arguments::command(), "bulkhead", &mut script);
    Stdout.write_all(&script)
}
