//! A union does not say which field to send.

#[derive(ipc_core::Message)]
union Number { whole: u32, real: f32 }
// twin: enum Number { Whole(u32), Real(f32) }

fn main() {}
