//! A misspelt option is not ignored.

#[derive(ipc_core::Protocol)]
#[protocol(Host, Worker, states(Idle = Host, Busy = Worker))]
enum Job {
    #[step(Idle => Busy)]
    Start,
    #[step(Busy => Idle)]
    Done,
    #[call(Idle, returns = u32)]
    // twin: #[call(Idle, reply = u32)]
    Count,
}

fn main() {}
