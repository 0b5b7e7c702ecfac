//! The start state is a declared one.

#[derive(ipc_core::Protocol)]
#[protocol(Host, Worker, states(Idle = Host, Busy = Worker), start = Ready)]
// twin: #[protocol(Host, Worker, states(Idle = Host, Busy = Worker), start = Idle)]
enum Job {
    #[step(Idle => Busy)]
    Start,
    #[step(Busy => Idle)]
    Done,
}

fn main() {}
