//! Only a call has a stream.

#[derive(ipc_core::Protocol)]
enum Job {
    #[event(stream = String)]
    // twin: #[call(stream = String)]
    List,
}

fn main() {}
