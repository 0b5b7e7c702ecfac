//! Asks the kernel whether a debugger traces a process. Nothing that the process says or does counts.

use nix::unistd::Pid;

use super::warden::Status;

/// A debugger's name has one of these, as `gdbserver` and `lldb-server` do. The kernel shows no other
/// difference from a tracer such as strace, under which timeouts must still work.
const DEBUGGERS: [&str; 2] = ["gdb", "lldb"];

pub(in crate::process) fn is_attached_to(process: u32) -> bool {
    let tracer = Status::of(Pid::from_raw(process.cast_signed())).and_then(tracer_of);
    tracer.zip(Status::own()).is_some_and(|(tracer, own)| is_debugger(&tracer, &own))
}

fn tracer_of(process: Status) -> Option<Status> {
    Status::of(Pid::from_raw(process.field("TracerPid")?.parse().ok().filter(|&id| id != 0)?))
}

/// A child whose policy allows `ptrace` could make this process its tracer, or a fork of its own under
/// any name. That fork would be in the sandbox too.
fn is_debugger(tracer: &Status, own: &Status) -> bool {
    let confinement = |it: &Status| (it.number("Seccomp"), it.number("Seccomp_filters"));
    tracer.field("Name").is_some_and(|name| DEBUGGERS.iter().any(|part| name.contains(part)))
        && tracer.field("Tgid") != own.field("Tgid")
        && confinement(tracer) <= confinement(own)
}
