//! The side that moves a state sends steps there, not notices.

#[derive(ipc_core::Protocol)]
#[protocol(Host, Worker, states(Idle = Host, Busy = Worker))]
enum Job {
    #[step(Idle => Busy)]
    Start,
    #[step(Busy => Idle)]
    Done,
    #[notice(Busy, from = Worker)]
    // twin: #[step(Busy, from = Worker)]
    Progress(u8),
}

fn main() {}
