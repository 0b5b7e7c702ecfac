//! `max_size` cannot exceed what a frame holds.

#[derive(ipc_core::Protocol)]
enum Job {
    #[call(max_size = 32 << 20)]
    // twin: #[call(max_size = 16 << 20)]
    Upload(Vec<u8>),
}

fn main() {}
