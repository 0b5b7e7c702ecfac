//! A state's incoming enum holds only what can arrive in it.

use compile_fail::thumbnail::worker::InIdle;

fn run(message: InIdle) -> bool {
    matches!(message, InIdle::Cancel)
    // twin: matches!(message, InIdle::Quit(_))
}

fn main() {}
