//! A frozen program that calls `dispatch` from its own `main`.

use std::time::Duration;

use ipc_core::process::Spawner;
use ipc_core::{Function, Role};

static DOUBLE: Role<Function<u32, u32>> = Role::function("double", |number| number * 2);

fn main() {
    ipc_core::dispatch(&[&DOUBLE]);
    assert_eq!(DOUBLE.call(21, Duration::from_secs(60)).unwrap(), 42);

    let zygote = Spawner::processes().zygote(&[&DOUBLE]).unwrap();
    let (child, double) = zygote.spawn(&DOUBLE).unwrap();
    assert_eq!(double.call(4).wait().unwrap(), 8);
    assert!(child.id().is_some());
}
