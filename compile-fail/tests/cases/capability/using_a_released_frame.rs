//! A frame that has been released is the painter's again.

use ipc_core::capability::swapchain::Frame;

fn run(frame: Frame, screen: &mut [u8]) {
    frame.copy_damage_to(screen);
    frame.release();
    frame.copy_damage_to(screen);
    // twin:
}

fn main() {}
