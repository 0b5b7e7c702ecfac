//! Every state says who moves it.

#[derive(ipc_core::Protocol)]
#[protocol(Host, Worker, states(Idle = Host, Busy))]
// twin: #[protocol(Host, Worker, states(Idle = Host, Busy = Worker))]
enum Job {
    #[step(Idle => Busy)]
    Start,
    #[step(Busy => Idle)]
    Done,
}

fn main() {}
