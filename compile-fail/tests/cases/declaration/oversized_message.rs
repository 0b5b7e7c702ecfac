//! `max_size` cannot exceed what a frame holds.

#[derive(ipc_core::Protocol)]
enum Job {
    #[call(max_size = 4 << 30)]
    // twin: #[call(max_size = 1 << 30)]
    Upload(Vec<u8>),
}

fn main() {}
