//! A message cannot take the name of a generated method.

#[derive(ipc_core::Protocol)]
enum Job {
    #[call]
    Recv,
    // twin: Receive,
}

fn main() {}
