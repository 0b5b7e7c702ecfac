//! Code that uses a protocol with a rejected header adds no error of its own.

#[derive(ipc_core::Protocol)]
#[protocol(Host, Worker, states(Idle = Host, Busy))]
// twin: #[protocol(Host, Worker, states(Idle = Host, Busy = Worker))]
enum Job {
    #[step(Idle => Busy)]
    Start,
    #[step(Busy => Idle)]
    Done,
}

fn run(host: job::Host) -> ipc_core::Result<job::host::Idle> {
    let job::host::InBusy::Done(idle) = host.start()?.recv()?;
    Ok(idle)
}

fn main() {}
