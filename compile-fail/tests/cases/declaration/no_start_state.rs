//! A list of states holds one to start in.

#[derive(ipc_core::Protocol)]
#[protocol(Host, Worker, states())]
// twin: #[protocol(Host, Worker, states(Idle = Host, Busy = Worker))]
enum Job {
    #[step(Idle => Busy)]
    Start,
    #[step(Busy => Idle)]
    Done,
}

fn main() {}
