//! The child calls back only through a trait that has the attribute.

trait Host {}

#[ipc_core::sandboxed]
trait Marked {}

#[ipc_core::sandboxed]
fn run(_host: &dyn Host) {}
// twin: fn run(_host: &dyn Marked) {}

fn main() {}
