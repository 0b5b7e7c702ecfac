//! Renders many inputs into a directory, several at once. One failure does not stop the rest.

use std::io::{self, IsTerminal, Write};
use std::sync::mpsc;
use std::thread;

use parking_lot::Mutex;

use super::Renderer;
use super::directory::Directory;
use super::job::Entry;
use super::summary::Outcome;
use crate::Failure;
use crate::streams::Stream::{Stderr, Stdout};

/// Goes back to the start of a terminal's line, and empties it.
const ERASE: &str = "\r\x1b[K";

/// The jobs that have not been started.
struct Queue<E> {
    entries: E,
    directory: Directory,
}

/// Renders the next job, unless there are no more.
fn work(
    renderer: &Renderer<'_>,
    queue: &Mutex<Queue<impl Iterator<Item = Entry>>>,
) -> Option<Outcome> {
    let mut queue = queue.lock();
    let Entry { label, job } = queue.entries.next()?;
    let placed = job.map_err(Failure::from).and_then(|job| {
        let place = queue.directory.place(&job, label.id.as_deref())?;
        Ok((job, place))
    });
    drop(queue);
    let result = placed
        .and_then(|(job, (output, _claim))| renderer.render_one(&job.input, &job.settings, output));
    Some(Outcome::new(label, result))
}

/// Renders all jobs, and prints each input with its picture's path on stdout once the picture is
/// written.
pub(super) fn run(
    renderer: &Renderer<'_>,
    entries: impl Iterator<Item = Entry> + Send,
    directory: Directory,
) -> Result<(), Failure> {
    let total = entries.size_hint().1;
    let queue = &Mutex::new(Queue { entries: entries.fuse(), directory });
    let (mut terminal, mut done, mut failures) =
        (io::stderr().is_terminal().then_some(Stderr), 0, 0);
    let of_total = total.map(|total| format!(" of {total}")).unwrap_or_default();
    thread::scope(|scope| {
        let (sender, outcomes) = mpsc::channel();
        for sender in vec![sender; total.unwrap_or(usize::MAX).min(renderer.jobs)] {
            scope.spawn(move || {
                while let Some(done) = work(renderer, queue) {
                    let _ = sender.send(done);
                }
            });
        }
        let mut show = |text: &str| drop(terminal.as_mut().map(|it| write!(it, "{ERASE}{text}")));
        show(&format!("0{of_total} done"));
        for outcome in outcomes {
            show("");
            done += 1;
            failures += usize::from(!tell(renderer, &outcome));
            show(&format!("{done}{of_total} done"));
        }
        show("");
    });
    match failures {
        0 => Ok(()),
        _ => Err(format!("{failures} of {done} inputs failed").into()),
    }
}

/// Prints one input's outcome, and returns whether it succeeded. An input whose line on stdout is
/// lost has failed, since whoever reads those lines never learns of it.
fn tell(renderer: &Renderer<'_>, outcome: &Outcome) -> bool {
    let (input, result) = (&outcome.label.input, outcome.result.as_ref().map_err(String::as_str));
    let printed = match result {
        _ if renderer.arguments.json => outcome.print_json(),
        Ok(summary) => writeln!(Stdout, "{input}\t{}", summary.output.display()),
        Err(_) => Ok(()),
    };
    let fault = result.map_or_else(Some, |it| it.fault().filter(|_| renderer.arguments.fail));
    let lost = printed.err().map(|error| error.to_string());
    let faults = Vec::from_iter(fault.into_iter().chain(lost.as_deref()));
    let lines = result.into_iter().flat_map(|summary| summary.lines.clone());
    for line in lines.chain(faults.iter().map(|fault| format!("failed: {fault}"))) {
        let _ = writeln!(Stderr, "{input}: {line}");
    }
    faults.is_empty()
}
