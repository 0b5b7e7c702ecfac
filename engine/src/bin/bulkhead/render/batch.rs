//! Renders many inputs into a directory, several at once. One failure does not stop the rest.

use std::collections::HashSet;
use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::sync::mpsc;
use std::{fs, thread};

use parking_lot::Mutex;

use super::{Input, PngRenderer};
use crate::Failure;
use crate::output::{FileId, Output};

/// Goes back to the start of a terminal's line, and empties it.
const ERASE: &str = "\r\x1b[K";

pub(super) fn create_directory(path: &Path) -> Result<(), Failure> {
    if path == "-" {
        return Err("several pictures cannot go to stdout; give -o a directory".into());
    }
    fs::create_dir_all(path).map_err(|error| {
        format!(
            "with several inputs -o is a directory, and {} cannot be one: {error}",
            path.display()
        )
        .into()
    })
}

/// Prints each input and its picture's path on stdout, as it is written. No file that is `read` is replaced.
pub(super) fn run(
    renderer: &PngRenderer,
    inputs: &[Input],
    read: &HashSet<FileId>,
    directory: &Path,
) -> Result<(), Failure> {
    let jobs = Mutex::new(inputs.iter().zip(paths(inputs, directory)));
    let next_job = || jobs.lock().next();
    let (mut terminal, mut failures) = (io::stderr().is_terminal().then(io::stderr), 0);
    thread::scope(|scope| {
        let (sender, outcomes) = mpsc::channel();
        for sender in vec![sender; inputs.len().min(renderer.jobs)] {
            scope.spawn(move || {
                while let Some((input, path)) = next_job() {
                    let output = Output::prepare(&path, read).map_err(Failure::from);
                    let outcome = output.and_then(|output| renderer.shoot(input, output));
                    let _ = sender.send((input, path, outcome.map_err(|error| error.to_string())));
                }
            });
        }
        // The pictures matter more than the news of them, so a closed pipe stops nothing.
        let mut show = |text: &str| drop(terminal.as_mut().map(|it| write!(it, "{ERASE}{text}")));
        show(&format!("0 of {} done", inputs.len()));
        for (done, (input, path, outcome)) in (1..).zip(outcomes) {
            show("");
            match &outcome {
                Ok(_) => drop(writeln!(io::stdout(), "{input}\t{}", path.display())),
                Err(_) => failures += 1,
            }
            for line in outcome.unwrap_or_else(|error| vec![format!("failed: {error}")]) {
                let _ = writeln!(io::stderr(), "{input}: {line}");
            }
            show(&format!("{done} of {} done", inputs.len()));
        }
        show("");
    });
    match failures {
        0 => Ok(()),
        _ => Err(format!("{failures} of {} inputs failed", inputs.len()).into()),
    }
}

/// No two are alike, even where a file system ignores case.
fn paths(inputs: &[Input], directory: &Path) -> Vec<PathBuf> {
    let mut taken = HashSet::new();
    let path = |(number, input): (usize, &Input)| {
        let mut stem = input.stem();
        while !taken.insert(stem.to_lowercase()) {
            stem = format!("{stem}-{number}");
        }
        directory.join(stem + ".png")
    };
    (1..).zip(inputs).map(path).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_input_gets_a_plain_name_of_its_own() {
        let inputs = [
            "a/Index.html",
            "b/index.html",
            "index-2",
            "http://me:pw@a.example/x/../y/z?q",
            "..",
            ".x",
        ];
        let inputs = inputs.map(|input| Input::parse(input.into()).unwrap());
        let expected = ["Index", "index-2", "index-2-3", "a.example-y-z", "page", "x"];
        assert_eq!(
            paths(&inputs, "out".as_ref()),
            expected.map(|it| PathBuf::from(format!("out/{it}.png")))
        );
    }
}
