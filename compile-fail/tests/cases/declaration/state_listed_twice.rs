//! A message lists each of its states once.

#[derive(ipc_core::Protocol)]
#[protocol(Host, Worker, states(Idle = Host, Busy = Worker))]
enum Job {
    #[step(Idle => Busy)]
    Start,
    #[step(Busy => Idle)]
    Done,
    #[call(Idle | Idle)]
    // twin: #[call(Idle)]
    Ping,
}

fn main() {}
