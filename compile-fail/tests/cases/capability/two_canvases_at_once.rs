//! A painter has one canvas at a time, so no two can be the same buffer.

use ipc_core::capability::swapchain::Painter;

fn run(mut painter: Painter, mut other: Painter) -> ipc_core::Result<()> {
    let first = painter.acquire()?;
    other.acquire()?.present(&[])?;
    let second = painter.acquire()?;
    // twin: let second = other.acquire()?;
    first.present(&[])?;
    second.present(&[])
}

fn main() {}
