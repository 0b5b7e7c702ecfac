//! Is built with `panic = "abort"`, and panics in the sandbox with and without a hook of its own.

#[ipc_core::sandboxed]
fn parse(has_hook: bool) {
    if has_hook {
        std::panic::set_hook(Box::new(|_| {}));
    }
    panic!("bad header {has_hook}");
}

fn main() {
    const { assert!(cfg!(panic = "abort")) };
    for has_hook in [false, true] {
        println!("{}", parse(has_hook).unwrap_err());
    }
}
