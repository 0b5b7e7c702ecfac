//! Only a call has a reply.

#[derive(ipc_core::Protocol)]
#[protocol(Host, Worker, states(Idle = Host, Busy = Worker))]
enum Job {
    #[step(Idle => Busy)]
    Start,
    #[step(Busy => Idle)]
    Done,
    #[step(Idle, reply = u32)]
    // twin: #[call(Idle, reply = u32)]
    Count,
}

fn main() {}
