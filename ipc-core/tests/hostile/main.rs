//! The receiver refuses bad input: with a clear error, and with no panic, no large allocation and
//! no leaked descriptor.

mod allocator;
mod calls;
mod capabilities;
mod described;
mod descriptors;
#[cfg(feature = "multi-process")]
mod exhaustion;
mod frames;
mod functions;
mod fuzz;
mod harness;
mod outcomes;
mod payloads;
mod round_trips;
mod states;
mod uploads;

#[cfg(feature = "multi-process")]
ipc_core::register!(capabilities::EXAMINER, exhaustion::CRAMPED, exhaustion::SENDER);
