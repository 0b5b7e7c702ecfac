//! Shared memory: sealed bytes and tiles, pools, rings and the fast path, with honest and hostile
//! peers.

#![cfg(feature = "multi-process")]

mod arrival;
mod corruption;
mod fast_path;
mod harness;
mod ring;
mod ring_async;
mod sealed;
mod swapchain;
mod switch;
mod unread;

ipc_core::register!(
    fast_path::TALKS_TO_ITSELF,
    swapchain::ANIMATOR,
    ring::STREAMER,
    sealed::INVERTER,
    sealed::TERSE,
    switch::CRAMPED
);
