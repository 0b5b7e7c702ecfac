//! A call moves the state only by its outcomes.

#[derive(ipc_core::Protocol)]
#[protocol(Host, Worker, states(Idle = Host, Busy = Worker))]
enum Job {
    #[step(Idle => Busy)]
    Start,
    #[step(Busy => Idle)]
    Done,
    #[call(Idle => Busy)]
    // twin: #[call(Idle)]
    Ping,
}

fn main() {}
