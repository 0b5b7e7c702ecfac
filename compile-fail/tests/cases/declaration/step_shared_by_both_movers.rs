//! A step has one sender, so one side moves all of its states.

#[derive(ipc_core::Protocol)]
#[protocol(Host, Worker, states(Idle = Host, Busy = Worker))]
enum Job {
    #[step(Idle => Busy)]
    Start,
    #[step(Busy => Idle)]
    Done,
    #[step(Idle | Busy => End)]
    // twin: #[step(Idle => End)]
    Quit,
}

fn main() {}
