//! States are joined as patterns are.

#[derive(ipc_core::Protocol)]
#[protocol(Host, Worker, states(Idle = Host, Busy = Worker))]
enum Job {
    #[step(Idle => Busy)]
    Start,
    #[step(Busy => Idle)]
    Done,
    #[call(Idle, Busy, from = Host)]
    // twin: #[call(Idle | Busy, from = Host)]
    Ping,
}

fn main() {}
