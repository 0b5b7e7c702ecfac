//! Keeps a child's panics until one proves fatal, whatever hook its own code installs.

use std::any::Any;
use std::collections::VecDeque;
use std::io::{self, Write};
use std::panic::{self, PanicHookInfo};
use std::thread::{self, ThreadId};

use parking_lot::Mutex;

use crate::process::declaring::role::panic_message;
use crate::process::platform::{self, Frames};

/// How many panics are kept. Destructors and other threads may panic while the fatal one unwinds.
const MAX_PANICS: usize = 8;

/// Bytes kept of a message, which leaves room for its location in a report.
const MAX_MESSAGE: usize = 3584;

/// The panics that std adds before it aborts, and how many of the thread's own lead to each.
const SEQUELS: [(&str, usize); 2] =
    [("panic in a function that cannot unwind", 1), ("panic in a destructor during cleanup", 2)];

/// The newest is first.
static RECENT: Mutex<VecDeque<Panic>> = Mutex::new(VecDeque::new());

struct Panic {
    thread: ThreadId,
    message: String,
    /// The message with its location.
    text: String,
    frames: Frames,
}

/// Replaces the default hook, which would open files for its backtrace.
pub(in crate::process) fn install_hook() {
    let main = thread::current().id();
    keep_and_then(Box::new(move |panic| {
        if thread::current().id() != main {
            let _ = writeln!(io::stderr(), "a thread panicked: {}", describe(panic));
        }
    }));
}

fn keep_and_then(hook: Box<dyn Fn(&PanicHookInfo<'_>) + Send + Sync>) {
    /// `set_hook` drops the hook that it has replaced, which lets ours get in front of the new one.
    struct Reinstall;

    impl Drop for Reinstall {
        fn drop(&mut self) {
            if !thread::panicking() {
                keep_and_then(panic::take_hook());
            }
        }
    }

    let reinstall = Reinstall;
    panic::set_hook(Box::new(move |panic| {
        let _owned_by_the_hook = &reinstall;
        keep(panic);
        hook(panic);
    }));
}

fn keep(panic: &PanicHookInfo<'_>) {
    let (thread, message) = (thread::current().id(), message_of(panic.payload()).to_owned());
    let causes = SEQUELS.iter().find(|(it, _)| *it == message).map_or(0, |&(_, count)| count);
    let kept = Panic { thread, message, text: describe(panic), frames: Frames::of_this_thread() };
    let mut recent = RECENT.lock();
    recent.truncate(MAX_PANICS - 1);
    recent.push_front(kept);
    if cfg!(panic = "abort") || causes > 0 || !can_unwind(panic) {
        let own = recent.iter().filter(|it| it.thread == thread);
        if let Some(first) = own.take(causes + 1).last() {
            platform::report_panic(&first.text, &first.frames);
        }
    }
}

/// A failed check of an unsafe precondition cannot. The method that tells is not stable yet.
fn can_unwind(panic: &PanicHookInfo<'_>) -> bool {
    !format!("{panic:?}").contains("can_unwind: false")
}

/// Reports the panic that has unwound the whole role. The hook has not seen it if it came from
/// `resume_unwind`, or while the role's code had taken the hook away.
pub(super) fn report(payload: &(dyn Any + Send)) {
    let (message, recent) = (message_of(payload), RECENT.lock());
    let alike = recent.iter().filter(|it| it.message == message);
    // Another thread's may have been resumed on this one.
    match alike.min_by_key(|it| it.thread != thread::current().id()) {
        Some(panic) => platform::report_panic(&panic.text, &panic.frames),
        None => platform::report_panic(message, &Frames::default()),
    }
}

fn message_of(payload: &(dyn Any + Send)) -> &str {
    let message = panic_message(payload);
    &message[..message.floor_char_boundary(MAX_MESSAGE)]
}

fn describe(panic: &PanicHookInfo<'_>) -> String {
    let message = message_of(panic.payload());
    panic.location().map_or_else(|| message.to_owned(), |place| format!("{message} (at {place})"))
}
