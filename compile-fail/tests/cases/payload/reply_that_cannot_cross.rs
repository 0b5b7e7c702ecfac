//! A reply is a `Message` or serde data.

#[derive(ipc_core::Protocol)]
enum Job {
    #[call(reply = std::time::Instant)]
    // twin: #[call(reply = std::time::Duration)]
    Now,
}

fn main() {}
