//! Each outcome holds the endpoint of its own state.

use compile_fail::mailbox::client::LoginOutcome;

fn run(outcome: LoginOutcome) {
    if let LoginOutcome::Denied(mailbox) = outcome {
        drop(mailbox.total());
        // twin: drop(mailbox.login("again".to_owned()));
    }
}

fn main() {}
