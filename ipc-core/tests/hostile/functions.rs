//! Either end of a `Function`'s link may be any process.

use std::io::{Read, Write};
use std::os::unix::net::UnixStream;

use ipc_core::process::{Caller, Exit, Spawner};
use ipc_core::testing::Forgery;
use ipc_core::{Endpoint, Error, Function, Role, Start, Unconnected};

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

/// Answers a call by saying that its result cannot be encoded. Gives its error, and whether the link lives.
fn unsent(reason: &[u8]) -> (Error, bool) {
    let (mut peer, end) = UnixStream::pair().unwrap();
    let caller = Unconnected::<Caller<(), ()>>::from(end).open().unwrap();
    let (mut hello, call) = ([0; 1024], caller.call(()));
    let length = peer.read(&mut hello).unwrap() - Header::ASK.bytes().len();
    // Its own hello, as if from the other side.
    hello[3] ^= 1;
    let unsent = Header { index: 0, length: reason.len() as u32, ..Header::UNSENT }.bytes();
    peer.write_all(&[&hello[..length], &unsent, reason].concat()).unwrap();
    (call.wait().unwrap_err(), caller.check_open().is_ok())
}

#[test]
fn the_reason_for_a_missing_result_is_bounded_and_escaped_and_fails_only_its_call() {
    let (Error::Encode(reason), true) = unsent(b"\x1b[2J\n") else { panic!("no reason came") };
    assert_eq!(reason.to_string(), "\\u{1b}[2J\\n");
    assert_mentions(unsent(&[b'a'; 1025]).0, "of 1025 bytes, over its limit of 1024");
}
