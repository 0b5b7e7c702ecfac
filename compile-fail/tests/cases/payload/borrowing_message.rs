//! A `Message` owns its data.

#[derive(ipc_core::Message)]
struct Name<'a>(&'a str);
// twin: struct Name(String);

fn main() {}
