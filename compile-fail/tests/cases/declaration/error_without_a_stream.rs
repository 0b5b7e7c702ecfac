//! A single answer carries its error in a `Result`.

#[derive(ipc_core::Protocol)]
enum Job {
    #[call(reply = u32, error = String)]
    // twin: #[call(reply = Result<u32, String>)]
    Count,
}

fn main() {}
