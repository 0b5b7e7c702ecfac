//! Renders two pages with `bulkhead render` and with headless Chromium, in turn, and compares them.
//!
//! It needs `chromium` on the path and the toolchain's `rust-docs`, and root to read the PSS of
//! sandboxed processes.

mod rival;
mod support;

use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};
use std::time::{Duration, Instant};
use std::{fs, thread};

use tempfile::TempDir;

use self::rival::{Result, chromium_flags, median, rust_docs};

const ROUNDS: usize = 9;

/// The share of Chromium's memory to stay within.
const MEMORY_TARGET: f64 = 0.25;

/// Makes the command that turns a page into `out.png` in a fresh directory.
type Contender = fn(&Path) -> Command;

fn bulkhead(page: &Path) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_bulkhead"));
    command.args(["render", "-o", "out.png"]).arg(page);
    command
}

fn single_process(page: &Path) -> Command {
    let mut command = bulkhead(page);
    command.arg("--single-process");
    command
}

fn chromium(page: &Path) -> Command {
    let mut command = Command::new("chromium");
    command.args(chromium_flags()).arg("--screenshot=out.png").arg(page);
    command
}

fn main() -> Result<ExitCode> {
    if !nix::unistd::geteuid().is_root() {
        return Err("only root can read the memory of sandboxed processes".into());
    }
    let site = TempDir::new()?;
    let mut is_met = true;
    for (name, page, target) in
        [("small page", small(site.path())?, 10.0), ("Vec's page", vec(site.path())?, 4.5)]
    {
        let contenders: [(_, Contender); 3] =
            [("bulkhead", bulkhead), ("--single-process", single_process), ("Chromium", chromium)];
        // Sampling memory takes a core, so time is measured in other runs.
        let mut runs = contenders.map(|_| (Vec::new(), Vec::new()));
        for _ in 0..ROUNDS {
            for ((_, command), (seconds, memory)) in contenders.iter().zip(&mut runs) {
                seconds.push(run(command(&page), false)?.0);
                memory.push(run(command(&page), true)?.1);
            }
        }
        let medians = runs.map(|(seconds, memory)| (median(seconds), median(memory)));
        println!("{name}");
        for ((name, _), (seconds, memory)) in contenders.iter().zip(medians) {
            println!("  {name:<17} {:>5.0} ms {memory:>5.0} MiB", seconds * 1e3);
        }
        let [ours, single, theirs] = medians;
        let (speed, share) = (theirs.0 / ours.0, ours.1 / theirs.1);
        println!("  {speed:.1}x Chromium's speed; target {target}x");
        println!("  {:.0}% of its memory; target {:.0}%", share * 100.0, MEMORY_TARGET * 100.0);
        println!(
            "  isolation costs {:.0} ms and {:.0} MiB",
            (ours.0 - single.0) * 1e3,
            ours.1 - single.1
        );
        is_met &= speed >= target && share <= MEMORY_TARGET;
    }
    Ok(if is_met { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// Gives the seconds from start to exit, and the peak PSS in MiB of all its processes together.
fn run(mut command: Command, is_sampled: bool) -> Result<(f64, f64)> {
    let (directory, mut peak, started) = (TempDir::new()?, 0, Instant::now());
    let command = command.current_dir(&directory).stdout(Stdio::null()).stderr(Stdio::null());
    let mut child = command.spawn().map_err(|error| format!("{command:?}: {error}"))?;
    while is_sampled && child.try_wait()?.is_none() {
        peak = peak.max(support::tree_memory(child.id(), "smaps_rollup", "Pss:"));
        thread::sleep(Duration::from_micros(500));
    }
    let (status, seconds) = (child.wait()?, started.elapsed().as_secs_f64());
    if !status.success() || !directory.path().join("out.png").exists() {
        return Err(format!("{command:?} made no picture").into());
    }
    Ok((seconds, peak as f64 / 1024.0))
}

/// The demo's page and stylesheet, without its script.
fn small(site: &Path) -> Result<PathBuf> {
    fs::write(site.join("style.css"), include_str!("../src/bin/bulkhead/demo/style.css"))?;
    fs::write(site.join("small.html"), include_str!("../src/bin/bulkhead/demo/page.html"))?;
    Ok(site.join("small.html"))
}

/// A local page loads only what is beneath it, so the copy gets its styles, fonts and scripts there.
fn vec(site: &Path) -> Result<PathBuf> {
    let docs = rust_docs()?;
    let html = fs::read_to_string(docs.join("std/vec/struct.Vec.html"))?;
    fs::create_dir(site.join("static.files"))?;
    for file in fs::read_dir(docs.join("static.files"))?.flatten() {
        fs::copy(file.path(), site.join("static.files").join(file.file_name()))?;
    }
    fs::write(site.join("vec.html"), html.replace("../../static.files/", "static.files/"))?;
    Ok(site.join("vec.html"))
}
