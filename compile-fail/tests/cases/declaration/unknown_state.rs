//! A message is sent in a declared state.

#[derive(ipc_core::Protocol)]
#[protocol(Host, Worker, states(Idle = Host, Busy = Worker))]
enum Job {
    #[step(Idle => Busy)]
    Start,
    #[step(Busy => Idle)]
    Done,
    #[notice(Bussy)]
    // twin: #[notice(Busy)]
    Cancel,
}

fn main() {}
