//! A limit is a `usize`.

#[derive(ipc_core::Protocol)]
enum Job {
    #[call(max_size = "4 KiB")]
    // twin: #[call(max_size = 4 << 10)]
    Upload(Vec<u8>),
}

fn main() {}
