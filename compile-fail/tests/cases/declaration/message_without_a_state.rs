//! Where there are states, every message names its own.

#[derive(ipc_core::Protocol)]
#[protocol(Host, Worker, states(Idle = Host, Busy = Worker))]
enum Job {
    #[step(Idle => Busy)]
    Start,
    #[step(Busy => Idle)]
    Done,
    #[call]
    // twin: #[call(Idle)]
    Ping,
}

fn main() {}
