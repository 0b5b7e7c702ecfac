//! A message is declared once.

#[derive(ipc_core::Protocol)]
enum Job {
    #[call]
    Ping,
    #[call]
    Ping,
    // twin: Pong,
}

fn main() {}
