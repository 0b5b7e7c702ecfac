//! Prints an invoice with `bulkhead render` and with headless Chromium, in turn, and then longer ones.
//!
//! It needs `chromium` and poppler's `pdfinfo` on the path.

#[expect(dead_code, reason = "it prints none of the toolchain's documentation")]
mod rival;

use std::fmt::Write;
use std::fs;
use std::path::Path;
use std::process::{Command, ExitCode, Stdio};
use std::time::Instant;

use tempfile::TempDir;

use self::rival::{Result, chromium_flags, median};

const ROUNDS: usize = 9;

/// Rows that fill three sheets.
const ROWS: usize = 70;

/// How many times as fast as Chromium to be.
const SPEED_TARGET: f64 = 10.0;

/// The most that ten times the rows may multiply the time by.
const GROWTH_TARGET: f64 = 12.0;

/// Makes the command that turns a page into `out.pdf` in a fresh directory.
type Contender = fn(&Path) -> Command;

fn bulkhead(page: &Path) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_bulkhead"));
    command.args(["render", "--fail", "-o", "out.pdf"]).arg(page);
    command
}

fn chromium(page: &Path) -> Command {
    let mut command = Command::new("chromium");
    command.args(chromium_flags()).args(["--no-pdf-header-footer", "--print-to-pdf=out.pdf"]);
    command.arg(page);
    command
}

fn main() -> Result<ExitCode> {
    let (site, mut is_met, mut before) = (TempDir::new()?, true, None);
    let page = site.path().join("invoice.html");
    for rows in [ROWS, 10 * ROWS, 100 * ROWS] {
        fs::write(&page, invoice(rows))?;
        let contenders: [Contender; 2] = [bulkhead, chromium];
        let (mut times, mut sheets) = ([Vec::new(), Vec::new()], [0; 2]);
        for _ in 0..ROUNDS {
            for (index, command) in contenders.iter().enumerate() {
                let (seconds, count) = run(command(&page))?;
                times[index].push(seconds);
                sheets[index] = count;
            }
        }
        let [ours, theirs] = times.map(median);
        println!("{rows} rows");
        println!("  bulkhead {:>6.0} ms, {} sheets", ours * 1e3, sheets[0]);
        println!("  Chromium {:>6.0} ms, {} sheets", theirs * 1e3, sheets[1]);
        match before.replace(ours) {
            None => {
                println!("  {:.1}x Chromium's speed; target {SPEED_TARGET}x", theirs / ours);
                is_met &= theirs / ours >= SPEED_TARGET && sheets == [3; 2];
            }
            Some(before) => {
                println!("  {:.1}x Chromium's speed", theirs / ours);
                println!(
                    "  {:.1} times as long as a tenth of it; target {GROWTH_TARGET}",
                    ours / before
                );
                is_met &= ours / before <= GROWTH_TARGET;
            }
        }
    }
    Ok(if is_met { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// Gives the seconds from start to exit, and the sheets of the PDF.
fn run(mut command: Command) -> Result<(f64, u32)> {
    let (directory, started) = (TempDir::new()?, Instant::now());
    let command = command.current_dir(&directory).stdout(Stdio::null()).stderr(Stdio::null());
    let status = command.status().map_err(|error| format!("{command:?}: {error}"))?;
    let seconds = started.elapsed().as_secs_f64();
    let facts = Command::new("pdfinfo").arg(directory.path().join("out.pdf")).output()?.stdout;
    let sheets = str::from_utf8(&facts)?.lines().find_map(|line| line.strip_prefix("Pages:"));
    let sheets = sheets.filter(|_| status.success()).ok_or(format!("{command:?} made no PDF"))?;
    Ok((seconds, sheets.trim().parse()?))
}

fn invoice(rows: usize) -> String {
    let mut items = String::new();
    for row in 1..=rows {
        let (count, price) = (1 + row % 7, 3 + row % 90);
        let sum = count * price;
        let _ = write!(
            items,
            "<tr><td>{row}<td>Article {}<td>{count}<td>{price}.00 €<td>{sum}.00 €",
            1000 + row
        );
    }
    include_str!("invoice.html").replace("<!-- rows -->", &items)
}
