//! Role statics that register themselves.

use std::time::Duration;

use ipc_core::process::{SpawnError, Spawner};
use ipc_core::sandbox::Policy;
use ipc_core::{Function, Role};

const TIMEOUT: Duration = Duration::from_secs(30);

/// As two crates might, or two versions of one.
macro_rules! adder {
    ($amount:literal) => {{
        static ADD: Role<Function<u32, u32>> = Role::function("add", |number| number + $amount);
        ipc_core::register!(ADD);
        &ADD
    }};
}

#[test]
fn roles_of_one_name_and_one_path_are_told_apart() {
    let (one, two) = (adder!(1), adder!(2));
    assert_eq!([one.call(10, TIMEOUT).unwrap(), two.call(10, TIMEOUT).unwrap()], [11, 12]);

    let zygote = Spawner::default().zygote(&[one, two]).unwrap();
    for (role, sum) in [(one, 11), (two, 12)] {
        let (_child, add) = zygote.spawn(role).unwrap();
        assert_eq!(add.call(10).wait().unwrap(), sum);
    }
}

#[test]
fn a_copy_with_another_policy_is_the_same_role_and_one_with_other_code_is_not() {
    assert_eq!(adder!(3).policy(Policy::tolerant).call(10, TIMEOUT).unwrap(), 13);
    let stranger = Role::function("add", |number: u32| number * 77);
    assert!(matches!(stranger.spawn(), Err(SpawnError::NotDispatched("add"))));
}

#[test]
fn another_executable_that_registers_the_role_runs_it() {
    let spawner = Spawner::default().executable(std::env::current_exe().unwrap());
    let (_child, add) = spawner.spawn(adder!(4)).unwrap();
    assert_eq!(add.call(10).wait().unwrap(), 14);
}
