//! Readers and writers that stay in the caller.

use std::io::{self, BufRead, BufReader, Cursor, ErrorKind, Read, Seek, SeekFrom, Write};
use std::time::Duration;

use ipc_core::sandbox::Policy;
use ipc_core::sandboxed;
use tokio::io::{AsyncBufRead, AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncSeek, AsyncSeekExt};
use tokio::io::{AsyncWrite, AsyncWriteExt};

use crate::assert_mentions;

fn noise(length: usize) -> Vec<u8> {
    let mut bytes = vec![0; length];
    fastrand::Rng::with_seed(7).fill(&mut bytes);
    bytes
}

#[sandboxed(reuse)]
fn copy(mut from: impl Read, mut to: impl Write, chunk: usize) -> io::Result<u64> {
    let (mut buffer, mut total) = (vec![0; chunk], 0);
    loop {
        match from.read(&mut buffer)? {
            0 => return to.flush().map(|()| total),
            count => {
                to.write_all(&buffer[..count])?;
                total += count as u64;
            }
        }
    }
}

#[test]
fn bytes_arrive_whole_in_chunks_of_any_size() {
    for (length, chunk) in
        [(0, 9), (1000, 1), (70_000, 4095), (3 << 20, 4096), (3 << 20, 1 << 20), (9, 1 << 16)]
    {
        let (bytes, mut copied) = (noise(length), Vec::new());
        assert_eq!(copy(&bytes[..], &mut copied, chunk).unwrap().unwrap(), length as u64);
        assert!(copied == bytes, "{length} bytes in chunks of {chunk}");
    }
}

/// Only Linux can limit memory.
fn small() -> Policy {
    if cfg!(linux_backend) { Policy::tolerant().max_memory(32 << 20) } else { Policy::tolerant() }
}

#[sandboxed(policy = small, max_size = 100_000)]
fn count<R: Read>(mut from: R) -> io::Result<u64> {
    io::copy(&mut BufReader::with_capacity(1 << 20, &mut from), &mut io::sink())
}

#[test]
fn a_reader_may_be_longer_than_the_childs_memory_and_its_messages() {
    assert_eq!(count(io::repeat(1).take(200 << 20)).unwrap().unwrap(), 200 << 20);
}

#[sandboxed(reuse)]
fn magic(from: &mut dyn Read) -> io::Result<[u8; 4]> {
    let mut magic = [0; 4];
    from.read_exact(&mut magic).map(|()| magic)
}

#[sandboxed(reuse)]
fn first_line(from: &mut impl BufRead) -> io::Result<(u8, String)> {
    let (mut byte, mut line) = ([0], String::new());
    from.read_exact(&mut byte)?;
    from.read_line(&mut line).map(|_| (byte[0], line))
}

#[test]
fn what_the_function_did_not_read_is_still_there() {
    let mut bytes = &b"GIF8 one\ntwo\nrest"[..];
    assert_eq!(&magic(&mut bytes).unwrap().unwrap(), b"GIF8");
    assert_eq!(first_line(&mut bytes).unwrap().unwrap(), (b' ', "one\n".into()));
    let mut slow = BufReader::with_capacity(2, &mut bytes);
    assert_eq!(first_line(&mut slow).unwrap().unwrap(), (b't', "wo\n".into()));
    assert_eq!(bytes, b"rest");
}

fn perform(mut file: impl BufRead + Write + Seek, seed: u64) -> Vec<String> {
    let mut random = fastrand::Rng::with_seed(seed);
    let step = |_| {
        let size = [1, 50, 9000][random.usize(..3)];
        let mut buffer = vec![random.u8(..); random.usize(..=size)];
        match random.u8(..6) {
            5 => {
                let shown = file.fill_buf().unwrap().len();
                let position = file.flush().and_then(|()| file.stream_position());
                file.consume(shown.min(size));
                format!("{position:?}")
            }
            0 => format!("{:?}", file.write_all(&buffer)),
            1 => format!(
                "{:?}",
                file.seek(SeekFrom::Current(random.i64(-9000..900))).map_err(|it| it.kind())
            ),
            2 => format!("{:?}", file.seek(SeekFrom::End(random.i64(-9000..0))).ok()),
            3 => format!("{:?} {buffer:?}", file.read_until(9, &mut buffer)),
            _ => format!(
                "{:?}",
                (&mut file).take(size as u64).read_to_end(&mut buffer).map(|_| buffer)
            ),
        }
    };
    (0..200).map(step).collect()
}

#[sandboxed(reuse)]
fn perform_inside(file: impl BufRead + Write + Seek, seed: u64) -> Vec<String> {
    perform(file, seed)
}

#[test]
fn any_mix_of_operations_does_what_it_does_with_no_sandbox() {
    for seed in 0..10 {
        let (mut inside, mut outside) = (Cursor::new(noise(20_000)), Cursor::new(noise(20_000)));
        assert!(
            perform_inside(&mut inside, seed).unwrap() == perform(&mut outside, seed),
            "{seed}"
        );
        assert!(inside == outside, "{seed}");
    }
}

struct Failing(ErrorKind);

impl Read for Failing {
    fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
        Err(io::Error::new(self.0, "the client hung up"))
    }
}

#[test]
fn an_error_crosses_with_its_kind_after_the_bytes_before_it() {
    let mut copied = Vec::new();
    let from = Read::chain(&b"abc"[..], Failing(ErrorKind::ConnectionReset));
    let error = copy(from, &mut copied, 64).unwrap().unwrap_err();
    assert_eq!(
        (error.kind(), &*error.to_string()),
        (ErrorKind::ConnectionReset, "the client hung up")
    );
    assert_eq!(copied, b"abc");

    let mut small = [0; 2];
    let error = copy(&b"abc"[..], &mut small[..], 64).unwrap().unwrap_err();
    assert_eq!((error.kind(), &small), (ErrorKind::WriteZero, b"ab"));
}

#[sandboxed]
fn write_at(mut to: impl Write + Seek, position: u64) -> io::Result<()> {
    to.seek(SeekFrom::Start(position))?;
    to.write_all(b"!")
}

#[test]
fn a_seek_cannot_make_the_caller_allocate_without_bound() {
    let mut file = Cursor::new(Vec::new());
    write_at(&mut file, 2).unwrap().unwrap();
    assert_mentions(
        write_at(&mut file, 1 << 63).unwrap().unwrap_err(),
        "cannot skip more than 256 MiB",
    );
    assert_eq!(file.into_inner(), b"\0\0!");

    let mut long = tempfile::tempfile().unwrap();
    long.set_len(600 << 20).unwrap();
    write_at(&mut long, 599 << 20).unwrap().unwrap();
    assert_eq!(long.stream_position().unwrap(), (599 << 20) + 1);
}

#[sandboxed]
fn read_on_a_thread(from: Box<dyn Read + Send>) -> io::Result<String> {
    std::thread::spawn(|| io::read_to_string(from)).join().unwrap()
}

#[test]
fn a_reader_can_move_to_another_thread_of_the_child() {
    assert_eq!(read_on_a_thread(Box::new(&b"moved"[..])).unwrap().unwrap(), "moved");
}

#[sandboxed(timeout = Duration::from_secs(3))]
async fn relay(
    mut from: impl AsyncRead + Unpin,
    mut to: impl AsyncWrite + Unpin,
) -> io::Result<u64> {
    let count = tokio::io::copy(&mut from, &mut to).await?;
    to.shutdown().await.map(|()| count)
}

#[tokio::test]
async fn a_task_streams_both_ways_and_may_pause_for_longer_than_the_timeout() {
    let ((mut feed, from), (to, mut drain)) = (tokio::io::duplex(50_000), tokio::io::duplex(3000));
    let call = tokio::spawn(relay(from, to));
    let (bytes, mut copied) = (noise(400_000), Vec::new());
    let feeding = async {
        feed.write_all(&bytes[..9]).await.unwrap();
        tokio::time::sleep(Duration::from_secs(4)).await;
        feed.write_all(&bytes[9..]).await.unwrap();
        drop(feed);
    };
    tokio::join!(feeding, drain.read_to_end(&mut copied)).1.unwrap();
    assert_eq!(call.await.unwrap().unwrap().unwrap(), 400_000);
    assert!(copied == bytes);
}

#[sandboxed]
async fn ask(peer: impl AsyncRead + AsyncWrite) -> (Option<u8>, u8) {
    let (mut from, mut to) = tokio::io::split(peer);
    let early = tokio::time::timeout(Duration::from_millis(20), from.read_u8()).await;
    let (answer, _) = tokio::join!(biased; from.read_u8(), to.write_u8(20));
    (early.ok().map(Result::unwrap), answer.unwrap())
}

#[tokio::test]
async fn a_read_that_waits_holds_up_neither_the_childs_timers_nor_its_writes() {
    let (ours, mut theirs) = tokio::io::duplex(8);
    tokio::spawn(async move {
        let question = theirs.read_u8().await.unwrap();
        theirs.write_u8(question + 1).await
    });
    assert_eq!(ask(ours).await.unwrap(), (None, 21));
}

#[sandboxed]
async fn last_lines(mut file: impl AsyncBufRead + AsyncSeek + Unpin) -> io::Result<(u64, String)> {
    let (position, mut line) = (file.seek(SeekFrom::End(-6)).await?, String::new());
    file.read_line(&mut line).await.map(|_| (position, line))
}

#[tokio::test]
async fn an_async_reader_seeks_and_lends_its_buffer() {
    let mut file = Cursor::new("one\ntw\no!\n");
    assert_eq!(last_lines(&mut file).await.unwrap().unwrap(), (4, "tw\n".into()));
    assert_eq!(file.position(), 7);
}
