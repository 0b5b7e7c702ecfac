//! Counts the instructions of a round trip, which unlike its time do not depend on the machine's load.

use ipc_core::Transport;
use nix::sys::ptrace;
use nix::sys::signal::{Signal, raise};
use nix::sys::wait::{WaitStatus, waitpid};

use crate::host::Forked;
use crate::messages::{PAYLOAD, echo};

pub const NAME: &str = "instructions in a round trip";

/// The most that both sides together may take on x86-64, a tenth above the present count.
const TARGET: usize = 3800;

const TRIPS: usize = 100;

/// Prints the count, and returns the number of targets missed.
pub fn run() -> usize {
    // Both ends are on one thread, so that neither ever spins.
    let traced = Forked::run(|| {
        let (client, server) =
            ipc_core::link_over::<echo::Client>(Transport::SharedMemory).unwrap();
        let (client, mut server) = (client.open().unwrap(), server.open().unwrap());
        ptrace::traceme().unwrap();
        // The first batch warms up.
        for _ in 0..2 {
            for _ in 0..TRIPS {
                let answer = client.bounce(PAYLOAD);
                let echo::server::InOpen::Bounce(payload, reply) = server.recv().unwrap() else {
                    panic!()
                };
                reply.send(payload).unwrap();
                assert!(answer.wait().unwrap() == PAYLOAD);
            }
            raise(Signal::SIGSTOP).unwrap();
        }
    });
    waitpid(traced.0, None).unwrap();
    let step = || ptrace::step(traced.0, None).and_then(|()| waitpid(traced.0, None)).unwrap();
    let is_step = |status: &WaitStatus| matches!(status, WaitStatus::Stopped(_, Signal::SIGTRAP));
    let count = std::iter::repeat_with(step).take_while(is_step).count() / TRIPS;
    let is_missed = cfg!(target_arch = "x86_64") && count > TARGET;
    println!("\n{NAME}: {count}; target {TARGET} {}", if is_missed { "MISSED" } else { "met" });
    is_missed.into()
}
