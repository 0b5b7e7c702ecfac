//! No message can hold a mapped ring.

use ipc_core::capability::ring;

#[derive(ipc_core::Protocol)]
enum Job {
    #[step]
    Body(ring::Reader),
    // twin: Body(ring::ReadEnd),
}

fn main() {}
