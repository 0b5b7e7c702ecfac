//! Shared memory: sealed bytes and tiles, pools, rings and the fast path, with honest and hostile
//! peers.

#![cfg(feature = "multi-process")]

mod arrival;
mod corruption;
mod fast_path;
mod harness;
mod pool;
mod ring;
mod ring_async;
mod sealed;
mod switch;
mod unread;

ipc_core::test_roles!(
    fast_path::TALKS_TO_ITSELF,
    pool::ANIMATOR,
    ring::STREAMER,
    sealed::INVERTER,
    sealed::TERSE,
    switch::CRAMPED
);
