//! A link begins in the start state.

#[derive(ipc_core::Protocol)]
#[protocol(Host, Worker, states(Idle = Host, Working = Worker))]
enum Job {
    #[step(Idle => Working)]
    Start,
    #[step(Working => Idle)]
    Done,
}

fn run() -> std::io::Result<()> {
    let _ends = ipc_core::link::<job::host::Working>()?;
    // twin: let _ends = ipc_core::link::<job::host::Idle>()?;
    Ok(())
}

fn main() {}
