//! Files, pipes and sockets.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::net::{Ipv4Addr, TcpListener};

use ipc_core::capability::{ReadFile, ReadWriteFile, WriteFile};
use ipc_core::testing::Forgery;

use crate::{Arrived, Offer, assert_violation, deliver, offer};

#[test]
fn files_arrive_ready_for_their_access() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("notes");
    let Ok(Arrived::Output(mut file)) = offer("Output", WriteFile::create(&path).unwrap()) else {
        panic!("no file to write")
    };
    file.write_all(b"one two").unwrap();
    let Ok(Arrived::Both(mut file)) = offer("Both", ReadWriteFile::open(&path).unwrap()) else {
        panic!("no file to change")
    };
    file.read_exact(&mut [0; 4]).unwrap();
    file.write_all(b"six").unwrap();
    let Ok(Arrived::Input(file)) = offer("Input", ReadFile::open(&path).unwrap()) else {
        panic!("no file to read")
    };
    assert_eq!(io::read_to_string(file).unwrap(), "one six");
}

#[test]
fn a_file_without_the_access_of_its_type_is_a_violation() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("notes");
    fs::write(&path, "kept").unwrap();
    let for_writing = File::options().write(true).open(&path).unwrap();
    assert_violation(deliver(Forgery::named("Input").descriptor(for_writing)), "for reading");
    assert_violation(offer("Output", ReadFile::open(&path).unwrap()), "for writing");
    assert_violation(offer("Both", ReadFile::open(&path).unwrap()), "for reading and writing");
    assert_eq!(fs::read_to_string(&path).unwrap(), "kept");
    assert!(ReadFile::open(directory.path()).is_err());
}

#[test]
fn pipes_and_listeners_arrive_and_cannot_pass_for_each_other() {
    let (reader, mut writer) = io::pipe().unwrap();
    let Ok(Arrived::Pipe(reader)) = offer("Pipe", reader) else { panic!("no pipe") };
    writer.write_all(b"through").unwrap();
    drop(writer);
    assert_eq!(io::read_to_string(&reader).unwrap(), "through");

    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
    let address = listener.local_addr().unwrap();
    let Ok(Arrived::Listener(listener)) = offer("Listener", listener) else { panic!("none") };
    assert_eq!(listener.local_addr().unwrap(), address);

    assert_violation(offer("Pipe", listener), "expected a pipe");
    assert_violation(offer("Input", reader), "expected a");
}

#[test]
fn a_wrong_number_of_descriptors_is_a_violation() {
    let attach = |count| {
        let file = || tempfile::tempfile().unwrap();
        (0..count).fold(Forgery::<Offer>::named("Both"), |forgery, _| forgery.descriptor(file()))
    };
    assert!(deliver(attach(1)).is_ok());
    assert_violation(deliver(attach(0)), "too few descriptors");
    assert_violation(deliver(attach(1).claim_descriptors(2)), "too few descriptors");
    assert_violation(deliver(attach(2)), "too many descriptors");
    assert_violation(deliver(attach(2).claim_descriptors(1)), "too many descriptors");
    assert_violation(deliver(attach(65).claim_descriptors(1)), "too many descriptors");
}
