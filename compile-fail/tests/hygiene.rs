//! The derives work whatever names are in scope, and whatever names the declaration uses.

use ipc_core::{Message, Protocol};

#[macro_use]
#[path = "support/session.rs"]
mod session;

mod without_prelude {
    #![no_implicit_prelude]

    whole_session!(a_session_needs_no_prelude);
}

#[allow(dead_code, non_camel_case_types, unused_macros)]
mod shadowed {
    struct Result;
    struct Option;
    struct Ok;
    struct Err;
    struct Some;
    struct None;
    struct u16;
    struct u32;
    struct usize;
    trait From {}
    mod core {}
    mod std {}
    mod ipc_core {}
    macro_rules! unreachable {
        () => {};
    }

    whole_session!(a_session_ignores_shadowed_names);
}

#[derive(serde::Serialize, serde::Deserialize, Debug, PartialEq)]
struct Ready(u8);

#[derive(Protocol)]
#[protocol(states(Ready = Client))]
enum Namesake {
    #[call(Ready, reply = Ready)]
    Swap(Ready),
}

#[test]
fn a_payload_keeps_its_meaning_when_a_state_has_its_name() {
    let (client, mut server): (namesake::client::Ready, _) = namesake::pair().unwrap();
    let answer = client.swap(Ready(1));
    let namesake::server::InReady::Swap(Ready(sent), reply) = server.recv().unwrap();
    reply.send(Ready(sent + 1)).unwrap();
    assert_eq!(answer.wait().unwrap(), Ready(2));
}

#[derive(Protocol)]
#[protocol(Super, Mod)]
#[allow(non_camel_case_types)]
enum Loop {
    #[step]
    Move { r#type: u8 },
    #[step]
    r#type,
    #[step]
    Crate,
}

#[test]
fn names_that_are_keywords_are_escaped() {
    let (sender, mut receiver): (r#loop::_super_::Open, _) = r#loop::pair().unwrap();
    sender.r#move(3).unwrap();
    sender.r#type().unwrap();
    sender._crate_().unwrap();
    assert!(matches!(receiver.recv(), Ok(r#loop::r#mod::InOpen::Move { r#type: 3 })));
    assert_eq!(format!("{:?}", receiver.recv().unwrap()), "type");
    assert_eq!(format!("{:?}", receiver.recv().unwrap()), "Crate");
}

#[derive(Protocol)]
enum Locals {
    #[call(reply = u8)]
    Sum { handler: u8, link: u8, sent: u8, this: u8, delivery: u8 },
}

#[test]
fn fields_do_not_collide_with_generated_variables() {
    struct Adder;
    impl locals::server::Handler for Adder {
        fn sum(&mut self, a: u8, b: u8, c: u8, d: u8, e: u8) -> u8 {
            a + b + c + d + e
        }
    }
    let (client, mut server) = locals::pair().unwrap();
    let sum = client.sum(1, 2, 4, 8, 16);
    server.recv().unwrap().answer_with(&mut Adder).unwrap();
    assert_eq!(sum.wait().unwrap(), 31);
}

mod attribute_without_prelude {
    #![no_implicit_prelude]

    use ::std::result::Result::{self, Ok};

    pub(crate) struct Counter(u32);

    #[::ipc_core::sandboxed]
    impl Counter {
        pub(crate) fn new(r#in: &str) -> Result<Self, ()> {
            Ok(Self(r#in.len() as u32))
        }

        pub(crate) fn add(&mut self, (policy, _): (u32, ())) -> u32 {
            self.0 + policy
        }
    }
}

#[test]
fn the_attribute_needs_no_prelude() {
    let mut counter = attribute_without_prelude::Counter::new("abc").unwrap().unwrap();
    assert_eq!(counter.add((4, ())).unwrap(), 7);
}
