//! A message's method cannot take the name of a generated one.

#[derive(ipc_core::Protocol)]
enum Job {
    #[call] Recv,
    // twin: #[call(method = send_recv)] Recv,
}

fn main() {}
