//! Every variant says what kind of message it is.

#[derive(ipc_core::Protocol)]
enum Job {
    #[call]
    Ping,
    Reset,
    // twin: #[step] Reset,
}

fn main() {}
