//! A notice leaves the state as it is.

#[derive(ipc_core::Protocol)]
#[protocol(Host, Worker, states(Idle = Host, Busy = Worker))]
enum Job {
    #[step(Idle => Busy)]
    Start,
    #[step(Busy => Idle)]
    Done,
    #[notice(Busy => Idle)]
    // twin: #[notice(Busy)]
    Cancel,
}

fn main() {}
