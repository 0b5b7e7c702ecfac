//! A caller must handle every outcome.

use compile_fail::mailbox::client::LoginOutcome;

fn run(outcome: LoginOutcome) {
    let LoginOutcome::Welcome(_letters, _open) = outcome;
    // twin: let LoginOutcome::Welcome(_letters, _open) = outcome else { return };
}

fn main() {}
