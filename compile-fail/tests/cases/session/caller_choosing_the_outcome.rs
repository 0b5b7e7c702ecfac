//! The server chooses.

use compile_fail::mailbox::{client, server};

fn run(caller: client::LoginFromLocked, server: server::LoginFromLocked) {
    drop(caller.welcome(0));
    // twin: drop(server.welcome(0));
}

fn main() {}
