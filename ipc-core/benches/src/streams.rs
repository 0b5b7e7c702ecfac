//! A byte stream, written and read 64 KiB at a time. Times are for one such chunk.

use std::io::{Read, Write};
use std::os::unix::net::UnixStream;

use ipc_core::capability::ring;
use ipc_core::{Protocol, Role};

use crate::floor;
use crate::host::{Bare, Forked};
use crate::race::{CACHE_LINE, Race, checksum, checksum_of_fill, entrant};
use crate::timing::{Timing, together};

const CHUNK: usize = 64 << 10;

/// 1 GiB.
const CHUNKS: u32 = 16 << 10;

#[derive(Protocol)]
pub enum Sinking {
    #[call]
    Drain(ring::ReadEnd, u32),
}

pub static SINK: Role<sinking::Server> = Role::new("sink", |mut link| {
    loop {
        let sinking::server::InOpen::Drain(end, count, reply) = link.recv()?;
        drain(end.open()?, count);
        reply.send(())?;
    }
});

pub fn races() -> Vec<Race> {
    vec![Race {
        name: "byte stream, 64 KiB",
        entrants: vec![
            entrant("ipc-core", ours),
            entrant("impl Read", as_argument),
            entrant(CACHE_LINE, floor::cache_line),
            entrant("socketpair", socket_pair),
            entrant("bare ring", bare),
        ],
        targets: vec![("ipc-core", "bare ring", 0.7), ("impl Read", "socketpair", 1.0)],
    }]
}

fn check(chunk: &[u8]) {
    assert_eq!(checksum(chunk), checksum_of_fill(7, CHUNK));
}

fn drain(mut source: impl Read, count: u32) {
    let mut chunk = vec![0; CHUNK];
    for _ in 0..count {
        source.read_exact(&mut chunk).unwrap();
        check(&chunk);
    }
}

#[ipc_core::sandboxed]
fn drain_in_sandbox(source: impl Read, count: u32) {
    drain(source, count);
}

/// Gives one chunk again and again, copying it as a writer's `write` does.
struct Source(Vec<u8>);

impl Read for Source {
    fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
        (&self.0[..]).read(buffer)
    }
}

/// The time includes starting the process.
fn as_argument() -> Timing {
    together(CHUNKS, |count| drain_in_sandbox(Source(vec![7; CHUNK]), count).unwrap())
}

fn pour(mut sink: impl Write, count: u32) {
    let chunk = vec![7; CHUNK];
    (0..count).for_each(|_| sink.write_all(&chunk).unwrap());
}

fn ours() -> Timing {
    let (_child, link) = SINK.spawn().unwrap();
    together(CHUNKS, |count| {
        let (write_end, read_end) = ring::pair().unwrap();
        let (done, mut writer) = (link.drain(read_end, count), write_end.open().unwrap());
        pour(&mut writer, count);
        writer.finish();
        done.wait().unwrap();
    })
}

fn socket_pair() -> Timing {
    together(CHUNKS, |count| {
        let (ours, theirs) = UnixStream::pair().unwrap();
        let peer = Forked::run(|| drain(theirs, count));
        pour(ours, count);
        peer.join();
    })
}

/// The same window and the same two copies, with no checks and no sleeping.
fn bare() -> Timing {
    let (source, mut copy) = (vec![7; CHUNK], vec![0; CHUNK]);
    let take = |_, slot: &[u8]| {
        copy.copy_from_slice(slot);
        check(std::hint::black_box(&copy));
    };
    Bare::new(4 * CHUNK).pipeline(4, |_, slot| slot.copy_from_slice(&source), take, CHUNKS)
}
