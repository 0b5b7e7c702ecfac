//! An upload's items cross like any other payload.

#[derive(ipc_core::Protocol)]
enum Store {
    #[call(upload = std::time::Instant)]
    // twin: #[call(upload = std::time::Duration)]
    Put,
}

fn main() {}
