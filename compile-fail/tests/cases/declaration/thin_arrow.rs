//! A transition is written as a match arm is.

#[derive(ipc_core::Protocol)]
#[protocol(Host, Worker, states(Idle = Host, Busy = Worker))]
enum Job {
    #[step(Idle => Busy)]
    Start,
    #[step(Busy => Idle)]
    Done,
    #[step(Idle -> End)]
    // twin: #[step(Idle => End)]
    Quit,
}

fn main() {}
