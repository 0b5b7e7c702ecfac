//! A stream's item is a `Message` or serde data.

#[derive(ipc_core::Protocol)]
enum Job {
    #[call(stream = std::time::Instant)]
    // twin: #[call(stream = std::time::Duration)]
    Ticks,
}

fn main() {}
