//! Nothing is sent once the session is over.

#[derive(ipc_core::Protocol)]
#[protocol(Host, Worker, states(Idle = Host, Busy = Worker))]
enum Job {
    #[step(Idle => Busy)]
    Start,
    #[step(Busy => Idle)]
    Done,
    #[step(End => Idle)]
    // twin: #[step(Busy => Idle)]
    Restart,
}

fn main() {}
