//! `InIdle` is already the enum of what `Idle` receives.

#[derive(ipc_core::Protocol)]
#[protocol(Host, Worker, states(Idle = Host, Busy = Worker, InIdle = Host))]
// twin: #[protocol(Host, Worker, states(Idle = Host, Busy = Worker))]
enum Job {
    #[step(Idle => Busy)]
    Start,
    #[step(Busy => Idle)]
    Done,
}

fn main() {}
