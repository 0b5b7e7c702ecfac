//! Runs each case in a fresh process, and takes the arguments that test runners most often pass.

use std::env;
use std::path::Path;
use std::process::{Command, ExitCode};

/// Precedes the name of the one case that this process is to run itself.
const HERE: &str = "--here";

pub(crate) type Case = (&'static str, fn());

macro_rules! cases {
    ($($module:ident::$case:ident),* $(,)?) => {
        &[$((concat!(stringify!($module), "::", stringify!($case)), $module::$case)),*]
    };
}
pub(crate) use cases;

pub(crate) fn run(cases: &[Case]) -> ExitCode {
    let arguments: Vec<_> = env::args().skip(1).collect();
    if let [flag, name] = &arguments[..]
        && flag == HERE
    {
        cases.iter().find(|(known, _)| known == name).expect("no such case").1();
        return ExitCode::SUCCESS;
    }

    let has = |flag| arguments.iter().any(|argument| argument == flag);
    let (filters, skips) = patterns(&arguments);
    let names = cases.iter().map(|&(name, _)| name).filter(|name| {
        let matches = |pattern: &&str| name.contains(pattern);
        (filters.is_empty() || filters.iter().any(matches))
            && !skips.iter().any(matches)
            && !has("--ignored")
    });
    if has("--list") {
        names.for_each(|name| println!("{name}: test"));
        return ExitCode::SUCCESS;
    }

    let program = env::current_exe().unwrap();
    let (passed, failed): (Vec<_>, Vec<_>) = names.partition(|name| passes(&program, name));
    println!("\ntest result: {} passed; {} failed\n", passed.len(), failed.len());
    if failed.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

/// The parts of names to run, and those to skip.
fn patterns(arguments: &[String]) -> (Vec<&str>, Vec<&str>) {
    let (mut filters, mut skips) = (Vec::new(), Vec::new());
    let mut arguments = arguments.iter().map(String::as_str);
    while let Some(argument) = arguments.next() {
        match argument {
            "--skip" => skips.extend(arguments.next()),
            "--color" | "--format" | "--test-threads" => drop(arguments.next()),
            flag if flag.starts_with('-') => {}
            filter => filters.push(filter),
        }
    }
    (filters, skips)
}

fn passes(program: &Path, name: &str) -> bool {
    let has_passed = Command::new(program).args([HERE, name]).status().unwrap().success();
    println!("test {name} ... {}", if has_passed { "ok" } else { "FAILED" });
    has_passed
}

/// A command that runs the present case again, in `program`.
pub(crate) fn rerun_in(program: &Path) -> Command {
    let mut command = Command::new(program);
    command.args(env::args_os().skip(1));
    command
}
