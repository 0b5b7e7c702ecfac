//! A session cannot start where it is over.

#[derive(ipc_core::Protocol)]
#[protocol(Host, Worker, states(Over = End, Idle = Host))]
// twin: #[protocol(Host, Worker, states(Idle = Host, Over = End))]
enum Job {
    #[step(Idle => Over)]
    Quit,
}

fn main() {}
