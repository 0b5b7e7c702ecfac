//! `#[message]` ignores no option.

#[derive(ipc_core::Message)]
#[message(skip)]
// twin:
struct Upload {
    name: String,
}

fn main() {}
