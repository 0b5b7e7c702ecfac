//! Only a step moves the state.

#[derive(ipc_core::Protocol)]
#[protocol(Host, Worker, states(Idle = Host, Busy = Worker))]
enum Job {
    #[step(Idle => Busy)]
    Start,
    #[step(Busy => Idle)]
    Done,
    #[event(Idle | Busy => Idle, from = Worker)]
    // twin: #[event(Idle | Busy, from = Worker)]
    Reset,
}

fn main() {}
