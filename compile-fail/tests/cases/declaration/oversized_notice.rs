//! A notice has no descriptor, so its body cannot move to shared memory.

#[derive(ipc_core::Protocol)]
enum Job {
    #[notice(max_size = 32 << 20)]
    // twin: #[notice(max_size = 16 << 20)]
    Preview(Vec<u8>),
}

fn main() {}
