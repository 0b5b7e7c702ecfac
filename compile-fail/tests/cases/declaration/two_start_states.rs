//! A protocol has one start state.

#[derive(ipc_core::Protocol)]
#[protocol(Host, Worker, states(Idle = Host, Busy = Worker), start = Idle, start = Busy)]
// twin: #[protocol(Host, Worker, states(Idle = Host, Busy = Worker), start = Idle)]
enum Job {
    #[step(Idle => Busy)]
    Start,
    #[step(Busy => Idle)]
    Done,
}

fn main() {}
