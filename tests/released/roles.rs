//! Roles in processes: a handler, a function, a pool, and payloads that derive `Message`.

use std::num::NonZeroUsize;
use std::time::Duration;

use ipc_core::capability::SealedBytes;
use ipc_core::process::{Exit, Outcome, Pool, Spawner};
use ipc_core::{Function, Message, Protocol, Role};
use serde::{Deserialize, Serialize};

const TIMEOUT: Duration = Duration::from_secs(60);

#[derive(Protocol)]
pub(crate) enum Sum {
    #[call(reply = u64)]
    Add { amount: u64 },
    #[call]
    Reset,
}

struct Total(u64);

impl sum::server::Handler for Total {
    fn add(&mut self, amount: u64) -> u64 {
        self.0 += amount;
        self.0
    }

    fn reset(&mut self) {
        self.0 = 0;
    }
}

pub(crate) static ADDER: Role<sum::Server> = Role::new("adder", add);

fn add(mut link: sum::Server) -> Outcome {
    let mut total = Total(0);
    link.recv()?.answer_with(&mut total)?;
    Ok(link.serve(total)?)
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Padding(usize);

#[derive(Message)]
pub(crate) enum Text<T> {
    Empty,
    Plain(T),
    Shared { bytes: SealedBytes, padding: Padding },
}

pub(crate) static LENGTH: Role<Function<Text<String>, usize>> = Role::function("length", length);

fn length(text: Text<String>) -> usize {
    match text {
        Text::Empty => panic!("there is no text"),
        Text::Plain(text) => text.len(),
        Text::Shared { bytes, padding } => bytes.map().unwrap().len() + padding.0,
    }
}

#[test]
fn a_handler_serves_until_its_link_closes() {
    let (child, client): (_, sum::Client) = ADDER.spawn().unwrap();
    assert_eq!(client.add(2).wait().unwrap(), 2);
    assert_eq!(client.add(3).wait().unwrap(), 5);
    client.reset().wait().unwrap();
    assert_eq!(client.add(1).wait().unwrap(), 1);
    drop(client);
    assert_eq!(child.wait(), Exit::Success);
}

#[test]
fn a_function_takes_capabilities_beside_serde_data() {
    let text = Text::Shared { bytes: SealedBytes::new(b"four"), padding: Padding(2) };
    assert_eq!(LENGTH.call(text, TIMEOUT).unwrap(), 6);
}

#[test]
fn a_pool_replaces_a_worker_that_panics() {
    let pool = Pool::new(&Spawner::default(), &LENGTH, NonZeroUsize::MIN, TIMEOUT);
    let failure = pool.call(|length| length.call(Text::Empty)).unwrap_err();
    assert!(failure.to_string().contains("there is no text"), "{failure}");
    assert_eq!(pool.call(|length| length.call(Text::Plain("abc".to_owned()))).unwrap(), 3);
}

/// The released `Pool` was `Unpin` only under bounds, which programs may still state.
#[test]
fn a_pool_is_unpin_where_it_was() {
    fn is_unpin<T: Unpin>() {}
    is_unpin::<Pool<sum::Server>>();
}

/// The protocol's type has no public name, so this is all that a program could tell of it.
#[test]
fn a_function_has_a_protocol_of_that_name() {
    use ipc_core::Start;
    assert_eq!(<Function<u8, u8> as Start>::Protocol::SPEC.name(), "Function");
}
