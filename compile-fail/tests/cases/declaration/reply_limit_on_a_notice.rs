//! Only a call has a reply to bound.

#[derive(ipc_core::Protocol)]
#[protocol(Host, Worker, states(Idle = Host, Busy = Worker))]
enum Job {
    #[step(Idle => Busy)]
    Start,
    #[step(Busy => Idle)]
    Done,
    #[notice(Busy, max_reply = 64)]
    // twin: #[notice(Busy, max_size = 64)]
    Cancel,
}

fn main() {}
