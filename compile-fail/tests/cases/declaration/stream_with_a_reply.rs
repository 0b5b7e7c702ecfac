//! A call has one answer or a stream of them.

#[derive(ipc_core::Protocol)]
enum Job {
    #[call(stream = String, reply = u32)]
    // twin: #[call(stream = String, error = u32)]
    List,
}

fn main() {}
