//! Has sandboxed code of its own beside a Rust dylib's. First it loads the library that its argument
//! names, if it has one.

use std::ffi::CString;
use std::time::Duration;
use std::{env, mem};

use ipc_core::process::{Command, Outcome, Spawner};
use ipc_core::{Function, Role};

#[ipc_core::sandboxed]
fn place() -> String {
    shared::confined("executable")
}

static TRIPLE: Role<Function<u32, u32>> = Role::function("triple", |number| number * 3);
ipc_core::register!(TRIPLE);

fn main() -> Outcome {
    if let Some(path) = env::args().nth(1) {
        let path = CString::new(path)?;
        // SAFETY: both names are C strings, and the library's `shout` has this type.
        let shout: Option<extern "C" fn()> = unsafe {
            let library = libc::dlopen(path.as_ptr(), libc::RTLD_NOW);
            mem::transmute(libc::dlsym(library, c"shout".as_ptr()))
        };
        shout.ok_or("the library cannot be loaded")?();
    }
    let zygote = Spawner::default().zygote(&[&shared::DOUBLE, &TRIPLE])?;
    let (_child, double) = zygote.spawn(&shared::DOUBLE)?;
    let doubled = double.call(2).wait()?;
    let tripled = TRIPLE.call(2, Duration::from_secs(30))?;
    println!("{} {} {doubled} {tripled}", shared::place()?, place()?);
    println!("{:?}", Command::new("true").output()?.exit);
    Ok(())
}
