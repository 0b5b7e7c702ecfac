//! A painter stays in the process that made its pool. Only the right to view can be sent.

use ipc_core::capability::swapchain;

#[derive(ipc_core::Protocol)]
enum Compositor {
    #[step]
    Attach(swapchain::Painter),
    // twin: Attach(swapchain::ViewEnd),
}

fn main() {}
