//! A step's `try_` form takes that name from any other message.

#[derive(ipc_core::Protocol)]
enum Job {
    #[step]
    Lock,
    #[step] TryLock,
    // twin: #[step(method = send_try_lock)] TryLock,
}

fn main() {}
