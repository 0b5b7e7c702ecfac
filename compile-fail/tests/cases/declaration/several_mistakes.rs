//! One build reports every mistake.

#[derive(ipc_core::Protocol)]
#[protocol(Host, Worker, states(Idle = Host, Busy = Worker, Idle = Host))]
// twin: #[protocol(Host, Worker, states(Idle = Host, Busy = Worker))]
enum Job {
    #[step(Idle => Busy)]
    Start,
    #[step(Busy => Idle)]
    Done,
    #[notice(Bussy)]
    // twin: #[notice(Busy)]
    Cancel,
    #[step(Idle, reply = u32)]
    // twin: #[call(Idle, reply = u32)]
    Count,
    Quit,
    // twin: #[step(Idle => End)] Quit,
    #[step(Idle)]
    Open(std::process::Child),
    // twin: Open(ipc_core::capability::ReadFile),
}

fn main() {}
