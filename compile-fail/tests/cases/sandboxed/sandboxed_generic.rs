//! A child is started for one function, not for each of its instances.

#[ipc_core::sandboxed]
fn size<T>(value: T) {}
// twin: fn size(value: u8) {}

fn main() {
    size(1).unwrap();
}
