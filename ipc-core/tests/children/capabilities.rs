//! Files, pipes, sockets and shared memory, to a child and back.

use std::fs::{self, File};
use std::io::{self, PipeReader, PipeWriter, Read, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::thread;

use ipc_core::capability::{ReadFile, SealedBytes, TileSize, WriteFile, ring, swapchain};
use ipc_core::testing::Forgery;
use ipc_core::{Error, Protocol, Role, sandboxed};

use crate::{GUARD, pattern};

#[sandboxed]
fn copy(mut from: ReadFile, mut to: WriteFile) -> (ReadFile, u64) {
    let bytes = io::read_to_string(&mut from).unwrap();
    to.write_all(bytes.as_bytes()).unwrap();
    (from, bytes.len() as u64)
}

#[test]
fn a_file_goes_to_a_child_and_comes_back_where_the_child_left_it() {
    let directory = tempfile::tempdir().unwrap();
    let [from, to] = ["from", "to"].map(|name| directory.path().join(name));
    fs::write(&from, "some words").unwrap();
    let (mut back, length) =
        copy(ReadFile::open(&from).unwrap(), WriteFile::create(&to).unwrap()).unwrap();
    assert_eq!((length, fs::read_to_string(to).unwrap().as_str()), (10, "some words"));
    assert_eq!(io::Seek::stream_position(&mut back).unwrap(), 10);
}

/// Seatbelt refuses `fstat` of a file that is open only for writing. Here a filter stands in for it.
#[cfg(all(target_os = "linux", portable_processes))]
mod without_fstat {
    use ipc_core::Function;
    use nix::libc::{EPERM, SYS_fstat, SYS_newfstatat};
    use seccompiler::{BpfProgram, SeccompAction, SeccompFilter};

    use super::*;

    static WRITER: Role<Function<WriteFile, ()>> =
        Role::function("writer", |mut file: WriteFile| file.write_all(b"words").unwrap())
            .warm_up(refuse_fstat);
    ipc_core::register!(WRITER);

    fn refuse_fstat() {
        let calls = [SYS_fstat, SYS_newfstatat].map(|call| (call, Vec::new())).into();
        let (refusal, machine) =
            (SeccompAction::Errno(EPERM as u32), std::env::consts::ARCH.try_into().unwrap());
        let filter = SeccompFilter::new(calls, SeccompAction::Allow, refusal, machine).unwrap();
        seccompiler::apply_filter(&BpfProgram::try_from(filter).unwrap()).unwrap();
    }

    #[test]
    fn a_file_for_writing_arrives() {
        let path = tempfile::NamedTempFile::new().unwrap();
        WRITER.call(WriteFile::create(&path).unwrap(), GUARD).unwrap();
        assert_eq!(fs::read_to_string(path).unwrap(), "words");
    }

    #[test]
    fn neither_a_pipe_nor_a_directory_passes_for_a_file() {
        let pipe = File::from(std::os::fd::OwnedFd::from(io::pipe().unwrap().1));
        let directory = File::open(".").unwrap();
        let check = || {
            refuse_fstat();
            assert!(WriteFile::try_from(pipe).is_err() && ReadFile::try_from(directory).is_err());
        };
        thread::spawn(check).join().unwrap();
    }
}

#[test]
fn a_file_that_is_open_for_more_than_its_type_says_is_refused() {
    let error = ReadFile::try_from(tempfile::tempfile().unwrap()).unwrap_err();
    assert!(error.to_string().ends_with("it is open for reading and writing"), "{error}");
}

#[sandboxed]
fn shout(from: PipeReader, mut to: PipeWriter) {
    to.write_all(io::read_to_string(from).unwrap().to_uppercase().as_bytes()).unwrap();
}

#[test]
fn pipes_cross_and_no_copy_of_them_is_left_open() {
    let ((their_input, mut input), (output, their_output)) =
        (io::pipe().unwrap(), io::pipe().unwrap());
    input.write_all(b"quiet").unwrap();
    drop(input);
    shout(their_input, their_output).unwrap();
    assert_eq!(io::read_to_string(output).unwrap(), "QUIET");
}

#[sandboxed]
fn greet(mut stream: TcpStream) {
    stream.write_all(b"hello").unwrap();
}

#[test]
fn a_socket_crosses_or_on_windows_fails_with_the_reason() {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
    let greeted = greet(TcpStream::connect(listener.local_addr().unwrap()).unwrap());
    if cfg!(windows) {
        let error = greeted.unwrap_err().to_string();
        return assert!(error.contains("a socket cannot be sent to another process"), "{error}");
    }
    greeted.unwrap();
    assert_eq!(io::read_to_string(listener.accept().unwrap().0).unwrap(), "hello");
}

#[sandboxed]
fn reverse(bytes: SealedBytes) -> SealedBytes {
    SealedBytes::new(&bytes.map().unwrap().iter().rev().copied().collect::<Vec<_>>())
}

#[test]
fn sealed_bytes_of_any_length_cross_both_ways() {
    for length in [0, 1, 4097, 1 << 20] {
        let mut bytes = pattern(length);
        let reversed = reverse(SealedBytes::new(&bytes)).unwrap();
        bytes.reverse();
        assert!(*reversed.map().unwrap() == bytes, "{length}");
    }
}

#[derive(Protocol)]
enum Workshop {
    /// The child makes the second ring, and copies the first to it.
    #[call(reply = ring::ReadEnd)]
    Pump(ring::ReadEnd),
    /// It paints each of this many frames in the shade of its number.
    #[call(reply = swapchain::ViewEnd)]
    Paint(u8),
    /// It answers with the file that it is given.
    #[call(reply = WriteFile)]
    Forge(ReadFile),
}

const SIZE: TileSize = match TileSize::new(5, 3) {
    Ok(size) => size,
    Err(_) => unreachable!(),
};

static WORKSHOP: Role<workshop::Server> = Role::new("workshop", |mut link: workshop::Server| {
    use workshop::server::InOpen;
    match link.recv()? {
        InOpen::Pump(from, reply) => {
            let (to, theirs) = ring::pair_with_window(4096)?;
            reply.send(theirs)?;
            let mut to = to.open()?;
            io::copy(&mut from.open()?, &mut to)?;
            to.finish();
        }
        InOpen::Paint(frames, reply) => {
            let (mut painter, theirs) = swapchain::pair(SIZE, 2)?;
            reply.send(theirs)?;
            for shade in 0..frames {
                let mut canvas = painter.acquire()?;
                canvas.pixels_mut().fill(shade);
                canvas.present(&[SIZE.into()])?;
            }
        }
        InOpen::Forge(file, reply) => {
            Forgery::<Workshop>::answer("Forge", 1).descriptor(File::from(file)).send(&link)?;
            std::mem::forget(reply);
        }
    }
    Ok(link.recv().map(drop)?)
});
ipc_core::register!(WORKSHOP);

#[test]
fn a_stream_goes_through_a_child_by_a_ring_each_way() {
    let (_child, workshop) = WORKSHOP.spawn().unwrap();
    let (write_end, read_end) = ring::pair_with_window(4096).unwrap();
    let mut reader = workshop.pump(read_end).wait_timeout(GUARD).unwrap().open().unwrap();
    let writer = thread::spawn(|| {
        let mut writer = write_end.open().unwrap();
        writer.write_all(&pattern(2 << 20)).unwrap();
        writer.finish();
    });
    let mut bytes = Vec::new();
    reader.read_to_end(&mut bytes).unwrap();
    writer.join().unwrap();
    assert!(bytes == pattern(2 << 20));
}

#[test]
fn a_childs_frames_arrive_in_order_through_a_pool() {
    let (_child, workshop) = WORKSHOP.spawn().unwrap();
    let mut viewer = workshop.paint(200).wait_timeout(GUARD).unwrap().open().unwrap();
    let mut screen = vec![0; SIZE.bytes()];
    for shade in 0..200 {
        viewer.recv_timeout(GUARD).unwrap().copy_damage_to(&mut screen);
        assert_eq!(screen, vec![shade; SIZE.bytes()]);
    }
}

#[test]
fn a_childs_file_that_is_not_what_its_type_says_is_a_violation() {
    let (_child, workshop) = WORKSHOP.spawn().unwrap();
    let error = workshop.forge(ReadFile::open("Cargo.toml").unwrap()).wait().unwrap_err();
    assert!(matches!(error, Error::Violation(_)), "{error}");
    assert!(error.to_string().contains("open for writing, but it is open for reading"), "{error}");
}
