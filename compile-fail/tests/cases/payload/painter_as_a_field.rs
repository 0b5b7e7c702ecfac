//! A painter stays in the process that made its pool. Only the right to view can be sent.

use ipc_core::capability::pool;

#[derive(ipc_core::Protocol)]
enum Compositor {
    #[step]
    Attach(pool::Painter),
    // twin: Attach(pool::ViewEnd),
}

fn main() {}
