//! A library that is loaded late, and registers its function with the dylib's copy of `ipc-core`.

#[ipc_core::sandboxed]
fn place() -> String {
    shared::confined("extension")
}

#[unsafe(no_mangle)]
pub extern "C" fn shout() {
    println!("{:?} {:?}", shared::place(), place());
}
