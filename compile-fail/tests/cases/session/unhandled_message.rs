//! A match on received messages covers all that the state allows.

use compile_fail::thumbnail::host::InWorking;

fn is_done(message: InWorking) -> bool {
    match message {
    // twin: match message { InWorking::Progress(..) => false,
        InWorking::Done(..) => true,
    }
}

fn main() {}
