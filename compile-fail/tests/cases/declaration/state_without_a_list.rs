//! A message cannot name a state when the protocol declares none.

#[derive(ipc_core::Protocol)]
enum Job {
    #[call(Idle)]
    // twin: #[call]
    Ping,
}

fn main() {}
