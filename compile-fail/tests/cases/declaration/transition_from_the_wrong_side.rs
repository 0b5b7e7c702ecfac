//! Only the side that moves a state sends steps in it.

#[derive(ipc_core::Protocol)]
#[protocol(Host, Worker, states(Idle = Host, Busy = Worker))]
enum Job {
    #[step(Idle => Busy)]
    Start,
    #[step(Busy => Idle)]
    Done,
    #[step(Busy => Idle, from = Host)]
    // twin: #[notice(Busy, from = Host)]
    Cancel,
}

fn main() {}
