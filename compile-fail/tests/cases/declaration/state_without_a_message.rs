//! A state that has a mover has a message.

#[derive(ipc_core::Protocol)]
#[protocol(Host, Worker, states(Idle = Host, Busy = Worker))]
// twin: #[protocol(Host, Worker, states(Idle = Host, Busy = End))]
enum Job {
    #[step(Idle => Busy)]
    Start,
}

fn main() {}
