//! The side that moves a state sends steps there, not events.

#[derive(ipc_core::Protocol)]
enum Job {
    #[event(from = Client)]
    // twin: #[event(from = Server)]
    Changed(u32),
}

fn main() {}
