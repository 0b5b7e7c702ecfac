//! The control for the refusals: honest capabilities arrive, each in its place, however nested.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::io::{self, PipeReader, Read, Seek, Write};
use std::net::Ipv4Addr;

use ipc_core::capability::{ReadFile, ReadWriteFile, WriteFile};
use ipc_core::testing::Forgery;
use ipc_core::{Error, Message, Protocol};

use self::post::server::InOpen;
use self::post::{Client, Server};
use crate::harness::*;

#[derive(Message)]
pub(crate) enum Slot<T> {
    Empty,
    Full { address: Ipv4Addr, content: Box<T> },
}

#[derive(Message)]
pub(crate) struct Parcel {
    options: [Option<PipeReader>; 2],
    lists: Vec<VecDeque<PipeReader>>,
    ordered: BTreeMap<String, PipeReader>,
    hashed: HashMap<u8, PipeReader>,
    tuple: (u8, PipeReader, String),
    results: Vec<Result<PipeReader, PipeReader>>,
    slots: Vec<Slot<PipeReader>>,
}

#[derive(Protocol)]
pub(crate) enum Post {
    #[step]
    Nested(Box<Parcel>),
    #[step]
    Files(ReadFile, WriteFile, ReadWriteFile),
    #[step]
    Pipes(Vec<io::PipeWriter>),
}

receiver!(Server);

/// A pipe that can be told from the others.
fn marked(mark: u8) -> PipeReader {
    let (reader, mut writer) = io::pipe().unwrap();
    writer.write_all(&[mark]).unwrap();
    reader
}

fn mark_of(mut pipe: &PipeReader) -> u8 {
    let mut mark = [0];
    pipe.read_exact(&mut mark).unwrap();
    mark[0]
}

#[test]
fn nested_capabilities_arrive_each_in_its_place() {
    for transport in TRANSPORTS {
        let (client, mut server) = open::<Client>(transport);
        let full = Slot::Full { address: Ipv4Addr::LOCALHOST, content: marked(10).into() };
        let parcel = Parcel {
            options: [None, Some(marked(0))],
            lists: vec![[].into(), [marked(1), marked(2)].into()],
            ordered: [("b".into(), marked(4)), ("a".into(), marked(3))].into(),
            hashed: [(5, marked(5)), (6, marked(6))].into(),
            tuple: (1, marked(7), "after".into()),
            results: vec![Err(marked(8)), Ok(marked(9))],
            slots: vec![Slot::Empty, full],
        };
        client.nested(parcel.into()).unwrap();

        let Ok(InOpen::Nested(parcel)) = server.recv() else { panic!("no parcel") };
        let Parcel { options, lists, ordered, hashed, tuple, results, slots } = *parcel;
        let (
            [None, Some(some)],
            [Err(error), Ok(value)],
            [Slot::Empty, Slot::Full { address, content }],
        ) = (&options, &results[..], &slots[..])
        else {
            panic!("a variant changed")
        };
        let pipes = [some, &lists[1][0], &lists[1][1], &ordered["a"], &ordered["b"]]
            .into_iter()
            .chain([&hashed[&5], &hashed[&6], &tuple.1, error, value, content]);
        assert_eq!(pipes.map(mark_of).collect::<Vec<_>>(), Vec::from_iter(0..=10));
        assert_eq!((tuple.0, &*tuple.2, *address), (1, "after", Ipv4Addr::LOCALHOST));
    }
}

#[test]
fn files_arrive_ready_for_their_access() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let (client, mut server) = post::pair().unwrap();
    let (read, write) = (ReadFile::open(&file).unwrap(), WriteFile::create(&file).unwrap());
    client.files(read, write, ReadWriteFile::open(&file).unwrap()).unwrap();

    let Ok(InOpen::Files(read, mut write, mut both)) = server.recv() else { panic!("no files") };
    write.write_all(b"one two").unwrap();
    both.write_all(b"ONE").unwrap();
    both.rewind().unwrap();
    assert_eq!(io::read_to_string(read).unwrap(), "ONE two");
    assert_eq!(io::read_to_string(both).unwrap(), "ONE two");
}

#[test]
fn a_message_holds_64_descriptors_and_one_more_fails_at_the_sender() {
    for transport in TRANSPORTS {
        let witness = Witness::new();
        let writers = |count| (0..count).map(|_| witness.writer()).collect();
        let (client, mut server) = open::<Client>(transport);
        assert!(matches!(client.pipes(writers(65)), Err(Error::Encode(_))));
        client.pipes(writers(64)).unwrap();
        assert!(matches!(server.recv(), Ok(InOpen::Pipes(pipes)) if pipes.len() == 64));
        witness.assert_all_closed();
    }
}

#[test]
fn one_wrong_capability_in_a_list_closes_those_before_and_after_it() {
    let witness = Witness::new();
    assert_refused::<Server>(
        "expected a pipe open for writing, but it is open for reading",
        || {
            let pipes = (witness.writer(), marked(0), witness.writer());
            Forgery::named("Pipes").value((3usize, pipes)).unwrap()
        },
    );
    witness.assert_all_closed();
}
