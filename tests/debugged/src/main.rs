//! Calls the sandboxed code that its arguments name, and prints each result. None of it knows of a debugger.

use std::fs::File;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;
use std::{env, thread};

use ipc_core::process::{Failure, Outcome};
use ipc_core::sandbox::Policy;
use ipc_core::{Function, Role, sandboxed};

/// For the code that the tests hold past its time.
const TIMEOUT: Duration = Duration::from_secs(1);

/// Only the parent sets it, so a real child sees 0.
static OFFSET: AtomicU32 = AtomicU32::new(0);

fn double(number: u32) -> u32 {
    let doubled = number * 2 + OFFSET.load(Ordering::Relaxed);
    std::hint::black_box(doubled) // The tests stop here.
}

#[sandboxed]
fn fresh(number: u32) -> u32 {
    double(number)
}

/// Under this policy it is not dumpable, and a handler of SIGSYS answers `metadata`.
#[sandboxed(policy = Policy::baseline)]
fn strict(number: u32, file: File) -> u32 {
    file.metadata().unwrap();
    double(number)
}

#[sandboxed(reuse)]
fn reused(number: u32) -> u32 {
    double(number)
}

#[sandboxed]
fn threaded(number: u32) -> u32 {
    thread::spawn(move || double(number)).join().unwrap()
}

fn warm_up() {
    std::hint::black_box(());
}

#[sandboxed(warm_up = warm_up)]
fn warmed(number: u32) -> u32 {
    number * 2
}

#[sandboxed(timeout = TIMEOUT)]
fn hurried(number: u32) -> u32 {
    double(number)
}

struct Doubler(u32);

#[sandboxed]
impl Doubler {
    fn new(number: u32) -> Self {
        Self(number)
    }

    fn get(&self) -> u32 {
        double(self.0)
    }
}

struct Lingering;

#[sandboxed(timeout = TIMEOUT)]
impl Lingering {
    fn new() -> Self {
        Self
    }
}

impl Drop for Lingering {
    fn drop(&mut self) {
        println!("dropped: {}", double(21));
    }
}

/// A tracer of system calls has it stopped for most of the time.
fn spin(_: u32) -> u32 {
    loop {
        thread::yield_now();
    }
}

type Numeric = Role<Function<u32, u32>>;

static DOUBLE: Numeric = Role::function("double", double);
static ENDLESS: Numeric = Role::function("endless", spin);
ipc_core::register!(DOUBLE, ENDLESS);

fn with_deadline(role: &Numeric, number: u32) -> Result<u32, Failure> {
    let (child, role) = role.spawn()?;
    child.kill_after(TIMEOUT);
    role.call(number).wait().map_err(|error| child.explain(error))
}

fn main() -> Outcome {
    OFFSET.store(1000, Ordering::Relaxed);
    for (way, number) in env::args().skip(1).zip(21..) {
        let result: Result<u32, Failure> = match way.as_str() {
            "fresh" => fresh(number),
            "strict" => strict(number, File::open(env::current_exe()?)?),
            "reused" => reused(number),
            "threaded" => threaded(number),
            "object" => Doubler::new(number).and_then(|object| object.get()),
            "warmed" => warmed(number),
            "hurried" => hurried(number),
            "lingering" => Lingering::new().map(|_| number),
            "deadline" => with_deadline(&DOUBLE, number),
            "endless" => with_deadline(&ENDLESS, number),
            _ => return Err("there is no such way".into()),
        };
        println!("{way}: {:?}", result.map_err(|failure| failure.to_string()));
    }
    Ok(())
}
