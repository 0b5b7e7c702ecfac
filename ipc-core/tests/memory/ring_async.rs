//! The two ends of a ring under tokio.

use std::io::{self, ErrorKind};

use ipc_core::capability::ring;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::time::timeout;

use crate::harness::*;
use crate::ring::*;

#[tokio::test]
async fn a_task_relays_every_byte_from_one_child_to_another() {
    let (_producer, _written, mut reader) = remote_writer(LONG, Ending::Finish);
    let (write_end, read_end) = ring::pair_with_window(WINDOW).unwrap();
    let (_consumer, streamer) = STREAMER.spawn().unwrap();
    let (mut writer, consumed) = (patient_writer(write_end), streamer.consume(read_end));

    timeout(GUARD, tokio::io::copy(&mut reader, &mut writer)).await.unwrap().unwrap();
    writer.shutdown().await.unwrap();
    assert!(consumed.await.unwrap() == stream(LONG));
    assert_eq!(kind(writer.write(&[0]).await), ErrorKind::BrokenPipe);
}

#[tokio::test]
async fn a_cancelled_wait_loses_nothing() {
    let (mut writer, mut reader) = local_pair();
    assert!(timeout(BRIEF, reader.read_u8()).await.is_err());
    writer.write_all(&stream(WINDOW)).await.unwrap();
    assert!(timeout(BRIEF, writer.write_u8(0)).await.is_err());
    writer.finish();

    let mut bytes = Vec::new();
    reader.read_to_end(&mut bytes).await.unwrap();
    assert_eq!(bytes, stream(WINDOW));
}

#[tokio::test]
async fn a_waiting_task_notices_a_killed_peer() {
    let (child, _written, mut reader) = remote_writer(SHORT, Ending::Linger);
    reader.read_exact(&mut [0; SHORT]).await.unwrap();
    let mut byte = [0];
    let (read, ()) = tokio::join!(reader.read(&mut byte), async { child.kill() });
    assert_eq!(kind(read), ErrorKind::UnexpectedEof);

    let ((child, _link), mut writer) = idle_remote_reader();
    let (written, ()) = tokio::join!(writer.write_all(&[0; WINDOW + 1]), async { child.kill() });
    assert_eq!(kind(written), ErrorKind::BrokenPipe);
}

#[tokio::test]
async fn closed_completes_only_once_the_reader_has_gone() {
    let ((child, _link), mut writer) = idle_remote_reader();
    assert!(timeout(BRIEF, writer.closed()).await.is_err());
    child.kill();
    timeout(GUARD, writer.closed()).await.unwrap();
    assert_eq!(kind(writer.write_u8(0).await), ErrorKind::BrokenPipe);
}

#[tokio::test]
async fn a_waiting_task_notices_a_stall() {
    let ((_writer, mut reader), (mut writer, _reader)) = (local_pair(), local_pair());
    reader.set_stall_timeout(Some(BRIEF));
    writer.set_stall_timeout(Some(BRIEF));
    let both = async { tokio::join!(reader.read_u8(), writer.write_all(&[0; WINDOW + 1])) };
    let (read, written) = timeout(GUARD, both).await.unwrap();
    assert_eq!((kind(read), kind(written)), (ErrorKind::TimedOut, ErrorKind::TimedOut));
}

#[tokio::test]
async fn an_end_that_never_has_to_wait_lets_other_tasks_run() -> io::Result<()> {
    let (mut writer, mut reader) = local_pair();
    let other = tokio::spawn(async {});
    for _ in 0..WINDOW {
        writer.write_u8(0).await?;
    }
    assert!(other.is_finished(), "the writer starved it");

    let other = tokio::spawn(async {});
    for _ in 0..WINDOW {
        reader.read_u8().await?;
    }
    assert!(other.is_finished(), "the reader starved it");
    Ok(())
}
