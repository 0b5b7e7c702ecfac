//! A hostile painter can still write a frame, so its pixels are copied and never lent.

use ipc_core::capability::swapchain::Frame;

fn run(frame: Frame, screen: &mut [u8]) {
    screen.copy_from_slice(frame.pixels());
    // twin: frame.copy_to(0, screen);
}

fn main() {}
