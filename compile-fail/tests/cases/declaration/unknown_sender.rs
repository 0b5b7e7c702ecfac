//! A message is sent by one of the two sides.

#[derive(ipc_core::Protocol)]
#[protocol(Host, Worker, states(Idle = Host, Busy = Worker))]
enum Job {
    #[step(Idle => Busy)]
    Start,
    #[step(Busy => Idle)]
    Done,
    #[call(Idle, from = Guest)]
    // twin: #[call(Idle, from = Worker)]
    Ping,
}

fn main() {}
