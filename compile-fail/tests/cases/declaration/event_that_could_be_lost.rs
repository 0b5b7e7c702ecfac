//! An event is declared in every state that can follow, so that none is dropped on its way.

#[derive(ipc_core::Protocol)]
#[protocol(Host, Worker, states(Idle = Host, Busy = Worker))]
enum Job {
    #[step(Idle => Busy)]
    Start,
    #[step(Busy => Idle)]
    Done,
    #[event(Idle)] Logged(String),
    // twin: #[event(Idle | Busy, from = Worker)] Logged(String),
}

fn main() {}
