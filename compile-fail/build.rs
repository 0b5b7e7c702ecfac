//! Writes the legal twin of every case in `tests/cases`, as modules for `tests/twins.rs`.
//!
//! Compiling them as one crate takes seconds; trybuild would link and run each by itself.

use std::error::Error;
use std::path::PathBuf;
use std::{env, fs};

#[path = "tests/support/case.rs"]
mod case;

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed={}", case::DIRECTORY);
    let out = PathBuf::from(env::var("OUT_DIR")?);
    let mut modules = String::new();
    for case in case::all()? {
        let name = case.name();
        let twin = out.join(&name).with_extension("rs");
        fs::write(&twin, twin_of(&case))?;
        modules += &format!("#[path = {twin:?}] mod {name};\n");
    }
    Ok(fs::write(out.join("twins.rs"), modules)?)
}

/// The twin keeps its case's line numbers, so an error in it is easy to find.
fn twin_of(case: &case::Case) -> String {
    let mut lines: Vec<_> = case.source.lines().collect();
    for (line, legal) in case.mistakes() {
        lines[line - 1] = legal;
    }
    lines.join("\n")
}
