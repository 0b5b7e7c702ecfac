//! `Endpoint::flush` would be called in place of a step of that name.

#[derive(ipc_core::Protocol)]
enum Job {
    #[step] Flush,
    // twin: #[step(method = send_flush)] Flush,
}

fn main() {}
