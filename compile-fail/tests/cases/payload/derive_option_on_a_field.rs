//! A field that looks skipped is not silently sent.

#[derive(ipc_core::Message)]
struct Upload {
    #[message(skip)]
    // twin:
    password: String,
}

fn main() {}
