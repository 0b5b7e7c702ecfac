//! Streams that are a call's argument.

use std::thread;

use ipc_core::capability::SealedBytes;
use ipc_core::{Error, LinkSet, Protocol, Reply, StreamReply, Transport, Upload, Uploaded};

use self::store::server::{AsyncHandler, Handler, InOpen};
use crate::fixtures::{GUARD, OVERSIZE, assert_fails, one_thread, over_each_transport, pair};

#[derive(Protocol)]
#[protocol(max_calls = 2)]
enum Store {
    #[call(upload = Vec<u8>, reply = Option<usize>, max_size = 2 * OVERSIZE)]
    Put { name: String },
    #[call(upload = u32, stream = u32)]
    Double,
    #[call(upload = SealedBytes, reply = usize)]
    Weigh,
    #[call]
    Touch,
}

struct Scales;

impl Handler for Scales {
    fn put(&mut self, _: String, upload: Uploaded<Vec<u8>>) -> Option<usize> {
        upload.into_iter().map(|piece| Some(piece.ok()?.len())).sum()
    }

    fn double(&mut self, upload: Uploaded<u32>, reply: StreamReply<u32>) -> ipc_core::Result<()> {
        upload.into_iter().try_for_each(|number| reply.send(2 * number?))?;
        reply.finish()
    }

    fn weigh(&mut self, upload: Uploaded<SealedBytes>) -> usize {
        upload.into_iter().map(|bytes| bytes.unwrap().len()).sum()
    }

    fn touch(&mut self) {}
}

impl AsyncHandler for Scales {
    async fn put(&self, _: String, mut upload: Uploaded<Vec<u8>>) -> Option<usize> {
        let mut total = 0;
        while let Some(piece) = upload.recv_async().await.ok()? {
            total += piece.len();
        }
        Some(total)
    }

    async fn double(&self, _: Uploaded<u32>, reply: StreamReply<u32>) -> ipc_core::Result<()> {
        reply.finish()
    }

    async fn weigh(&self, _: Uploaded<SealedBytes>) -> usize {
        0
    }

    async fn touch(&self) {}
}

fn served(transport: Transport) -> store::Client {
    let (client, server) = pair::<store::Client>(transport);
    thread::spawn(|| server.serve(Scales).unwrap());
    client
}

fn next_put(server: &mut store::Server) -> (Uploaded<Vec<u8>>, Reply<Option<usize>>) {
    let InOpen::Put { upload, reply, .. } = server.recv().unwrap() else { panic!("no put") };
    (upload, reply)
}

/// Sends until the upload is full, on a link whose sends cannot wait.
fn fill(upload: &Upload<Vec<u8>>, size: usize) -> usize {
    let is_refused = |_: &usize| match upload.send(vec![0; size]) {
        Ok(()) => false,
        Err(Error::Full) => true,
        Err(error) => panic!("{error}"),
    };
    (0..100_000).find(is_refused).expect("the upload has no bound")
}

#[test]
fn an_upload_of_any_length_arrives_whole() {
    over_each_transport(|transport| {
        let client = served(transport);
        for (count, size) in [(0, 0), (1, 1), (5000, 10), (20, OVERSIZE)] {
            let (upload, answer) = client.put("name".into());
            upload.send_all((0..count).map(|_| vec![0; size])).unwrap();
            assert_eq!(answer.wait().unwrap(), Some(count * size));
        }
        let (upload, answer) = client.weigh();
        upload.send_all((0..20).map(|_| SealedBytes::new(&vec![0; OVERSIZE]))).unwrap();
        assert_eq!(answer.wait().unwrap(), 20 * OVERSIZE);
    });
}

#[test]
fn the_caller_is_held_back_until_the_server_reads_and_then_to_a_window() {
    let (client, mut server) = store::pair().unwrap();
    let mut set = LinkSet::new().unwrap();
    set.insert(false, &client).unwrap();
    let (upload, _answer) = client.put("name".into());
    assert_eq!(fill(&upload, 20 << 10), 3);
    assert!(!upload.has_room());

    let touch = client.touch();
    let (mut items, _reply) = next_put(&mut server);
    let InOpen::Touch(reply) = server.recv().unwrap() else { panic!("no touch") };
    reply.send(()).and_then(|()| touch.wait()).unwrap();

    set.watch(true, &upload);
    assert!(items.recv().unwrap().is_some());
    assert!(set.wait().unwrap());
    assert_eq!(fill(&upload, 1), 64 - 3);
}

#[test]
fn the_thread_of_a_set_never_waits_for_an_upload() {
    let (client, mut server) = store::pair().unwrap();
    let mut set = LinkSet::new().unwrap();
    set.insert((), &server).unwrap();
    let (upload, _answer) = client.put("idle".into());
    let (mut items, _reply) = next_put(&mut server);
    assert_fails!(items.recv(), WouldBlock);
    upload.send(vec![1]).unwrap();
    assert_fails!(items.recv(), WouldBlock);
    assert_eq!(items.recv_timeout(GUARD).unwrap(), Some(vec![1]));
}

#[test]
fn a_part_of_an_upload_is_never_taken_for_all_of_it() {
    over_each_transport(|transport| {
        let (client, mut server) = pair::<store::Client>(transport);
        let (upload, _answer) = client.put("dropped".into());
        upload.send(vec![1]).unwrap();
        drop(upload);
        let (mut items, reply) = next_put(&mut server);
        assert_eq!(items.recv().unwrap(), Some(vec![1]));
        assert_fails!(items.recv(), Cancelled);
        reply.send(None).unwrap();

        let (upload, answer) = client.put("cancelled".into());
        let (mut items, reply) = next_put(&mut server);
        drop(answer);
        assert_fails!(items.recv(), Cancelled);
        assert!(upload.is_cancelled() && reply.is_cancelled());
        assert_fails!(upload.send(vec![1]), Cancelled);
    });
}

#[test]
fn an_upload_whose_own_call_was_dropped_never_seems_to_succeed() {
    let client = served(Transport::Auto);
    for count in [0, 3] {
        let (upload, _) = client.put("name".into());
        assert_fails!(upload.send_all(vec![vec![1]; count]), Cancelled);
    }
}

#[test]
fn a_caller_that_waits_for_room_learns_that_no_more_is_wanted() {
    over_each_transport(|transport| {
        let (client, mut server) = pair::<store::Client>(transport);
        thread::spawn(move || {
            let (items, _unanswered) = next_put(&mut server);
            drop(items);
            let (mut items, reply) = next_put(&mut server);
            reply.send(None).unwrap();
            assert_fails!(items.recv(), Cancelled);
            let _ = server.recv();
        });
        let (upload, _answer) = client.put("unread".into());
        assert_fails!(upload.send(vec![0; OVERSIZE]), Cancelled);

        let (upload, answer) = client.put("answered".into());
        upload.send_all(std::iter::repeat_with(|| vec![0; OVERSIZE])).unwrap();
        assert_eq!(answer.wait().unwrap(), None);
    });
}

#[test]
fn an_upload_waits_with_its_call_for_a_slot() {
    let (client, mut server) = store::pair().unwrap();
    let mut set = LinkSet::new().unwrap();
    set.insert((), &client).unwrap();
    let touches = [client.touch(), client.touch()];
    let (upload, answer) = client.put("third".into());
    assert_eq!(fill(&upload, 1), 0);
    upload.finish().unwrap();
    for touch in touches {
        server.recv().unwrap().answer_with(&mut Scales).and_then(|()| touch.wait()).unwrap();
    }
    server.recv().unwrap().answer_with(&mut Scales).unwrap();
    assert_eq!(answer.wait().unwrap(), Some(0));
}

#[test]
fn a_call_that_was_never_sent_says_why_in_its_answer() {
    let client = served(Transport::Auto);
    let (upload, answer) = client.put("x".repeat(3 * OVERSIZE));
    upload.send_all([vec![1]]).unwrap();
    assert_fails!(answer.wait(), Encode(_));

    let (upload, answer) = client.put("name".into());
    assert_fails!(upload.send(vec![0; 3 * OVERSIZE]), Encode(_));
    upload.send_all([vec![1]]).unwrap();
    assert_eq!(answer.wait().unwrap(), Some(1));
}

#[test]
fn items_flow_both_ways_at_once_and_a_dropped_upload_ends_only_its_call() {
    over_each_transport(|transport| {
        let client = served(transport);
        let (upload, doubles) = client.double();
        let sender = thread::spawn(|| upload.send_all(0..10_000));
        assert!(doubles.into_iter().map(Result::unwrap).eq((0..10_000).map(|it| 2 * it)));
        sender.join().unwrap().unwrap();

        let (upload, mut doubles) = client.double();
        drop(upload);
        assert!(doubles.recv().is_err());
        client.touch().wait().unwrap();
    });
}

#[test]
fn uploads_are_served_side_by_side_under_tokio() {
    one_thread().block_on(async {
        let (client, server) = store::pair().unwrap();
        tokio::spawn(server.serve_async(Scales));
        let [(first, one), (second, two)] = ["a", "b"].map(|name| client.put(name.into()));
        for _ in 0..5 {
            first.send_async(vec![0; OVERSIZE]).await.unwrap();
            second.send_async(vec![0; 1]).await.unwrap();
        }
        second.finish().unwrap();
        assert_eq!(two.await.unwrap(), Some(5));
        first.finish().unwrap();
        assert_eq!(one.await.unwrap(), Some(5 * OVERSIZE));
    });
}
