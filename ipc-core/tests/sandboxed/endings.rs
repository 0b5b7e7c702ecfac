//! A panic's message arrives, whatever hook is installed and however the panic ends the child.

use std::{panic, thread};

use ipc_core::process::Exit;
use ipc_core::{Message, sandboxed};

use crate::exit_of;
use crate::output::stderr_of;

#[derive(Debug, Clone, Copy, Message)]
enum Hook {
    Untouched,
    Replaced,
    Chained,
    Restored,
    /// Taken and kept, so that the library's cannot come back.
    Withheld,
}

#[derive(Debug, Clone, Copy, Message)]
enum Place {
    Body,
    ExternC,
    BeforeADestructorsPanic,
    BeforeACaughtPanic,
    JoinedThread,
}

struct OnDrop(fn());

impl Drop for OnDrop {
    fn drop(&mut self) {
        self.0();
    }
}

extern "C" fn callback() {
    panic!("bad header");
}

#[sandboxed]
fn parse(hook: Hook, place: Place) {
    panic::catch_unwind(|| panic!("caught earlier")).unwrap_err();
    match hook {
        Hook::Untouched => {}
        Hook::Replaced => (0..2).for_each(|_| panic::set_hook(Box::new(|_| eprintln!("own hook")))),
        Hook::Chained => {
            let previous = panic::take_hook();
            panic::set_hook(Box::new(move |panic| previous(panic)));
        }
        Hook::Restored => {
            let previous = panic::take_hook();
            panic::set_hook(Box::new(|_| {}));
            panic::set_hook(previous);
        }
        Hook::Withheld => std::mem::forget(panic::take_hook()),
    }
    let _destructor = OnDrop(match place {
        Place::BeforeADestructorsPanic => || panic!("later"),
        Place::BeforeACaughtPanic => || drop(panic::catch_unwind(|| panic!("later"))),
        _ => || {},
    });
    match place {
        Place::ExternC => callback(),
        Place::JoinedThread => {
            panic::resume_unwind(thread::spawn(|| panic!("bad header")).join().unwrap_err())
        }
        _ => panic!("bad header"),
    }
}

#[test]
fn the_first_fatal_panic_is_told_with_its_location() {
    use Place::*;
    for hook in [Hook::Untouched, Hook::Replaced, Hook::Chained, Hook::Restored] {
        for place in [Body, ExternC, BeforeADestructorsPanic, BeforeACaughtPanic, JoinedThread] {
            let text = exit_of(parse(hook, place)).to_string();
            assert!(text.starts_with("panicked: bad header (at "), "{hook:?} {place:?}: {text}");
        }
    }
}

#[test]
fn a_panic_that_no_hook_of_ours_saw_is_told_by_its_payload() {
    assert_eq!(exit_of(parse(Hook::Withheld, Place::Body)), Exit::Panicked("bad header".into()));
}

#[test]
fn the_codes_own_hook_still_runs_once() {
    let printed = stderr_of("0", || drop(parse(Hook::Replaced, Place::Body)));
    assert_eq!(printed, "[parse] own hook\n");
}

#[cfg(debug_assertions)]
#[sandboxed]
#[expect(unsafe_code)]
fn unchecked(index: usize) -> u8 {
    // SAFETY: this build checks the index, and aborts before the read.
    unsafe { *[0].get_unchecked(index) }
}

#[test]
#[cfg(debug_assertions)]
fn a_failed_precondition_check_is_told_with_its_message() {
    crate::assert_mentions(exit_of(unchecked(1)), "panicked: unsafe precondition(s) violated");
}
