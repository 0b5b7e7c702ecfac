//! A protocol's parameter is a `Message` unless it has bounds of its own.

#[derive(ipc_core::Protocol)]
enum Job<T> {
    #[step]
    Put(T),
}

fn run(_: job::Client<std::time::Instant>) {}
// twin: fn run(_: job::Client<u32>) {}

fn main() {}
