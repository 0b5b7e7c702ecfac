//! A shared library, for a host that is not written in Rust.

#[unsafe(no_mangle)]
pub extern "C" fn shout() {
    println!("{:?}", shouting::shout("héllo"));
}
