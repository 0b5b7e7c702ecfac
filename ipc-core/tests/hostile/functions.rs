//! The caller of a `Function` may be any process, so the function borrows nothing from it.

use ipc_core::process::{Caller, Exit, Spawner};
use ipc_core::testing::Forgery;
use ipc_core::{Function, Role, Start};

use crate::harness::*;

static LENGTH: Role<Function<Vec<u8>, usize>> = Role::function("length", |bytes| bytes.len());

#[test]
fn a_function_refuses_arguments_in_its_callers_memory() {
    let (child, caller) = Spawner::unsandboxed().spawn(&LENGTH).unwrap();
    assert_eq!(caller.call(vec![7; 1 << 20]).wait().unwrap(), 1 << 20);
    let in_arena = Forgery::<<Caller<Vec<u8>, usize> as Start>::Protocol>::named("CallInArena");
    in_arena.send(&caller).unwrap();
    let Some(Exit::Failed(reason)) = child.wait_timeout(GUARD) else { panic!("it went on") };
    assert_mentions(reason, "this caller may not lend memory");
}
