//! A step leads to a declared state.

#[derive(ipc_core::Protocol)]
#[protocol(Host, Worker, states(Idle = Host, Busy = Worker))]
enum Job {
    #[step(Idle => Busy)]
    Start,
    #[step(Busy => Idle)]
    Done,
    #[step(Idle => Ended)]
    // twin: #[step(Idle => End)]
    Quit,
}

fn main() {}
