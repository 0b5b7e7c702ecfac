//! `max_reply` cannot exceed what a frame holds, even by way of a constant.

const MIB: usize = 1 << 20;

#[derive(ipc_core::Protocol)]
enum Job {
    #[call(reply = Vec<u8>, max_reply = 4096 * MIB)]
    // twin: #[call(reply = Vec<u8>, max_reply = 4095 * MIB)]
    Download,
}

fn main() {}
