//! A message from the side that does not move the state is an event, or a notice if it may merge.

#[derive(ipc_core::Protocol)]
enum Job {
    #[step(from = Server)] Changed(u32),
    // twin: #[event] Changed(u32),
}

fn main() {}
