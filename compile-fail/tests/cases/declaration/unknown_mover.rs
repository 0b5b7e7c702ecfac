//! A state is moved by one of the two sides.

#[derive(ipc_core::Protocol)]
#[protocol(Host, Worker, states(Idle = Host, Busy = Guest))]
// twin: #[protocol(Host, Worker, states(Idle = Host, Busy = Worker))]
enum Job {
    #[step(Idle => Busy)]
    Start,
    #[step(Busy => Idle)]
    Done,
}

fn main() {}
