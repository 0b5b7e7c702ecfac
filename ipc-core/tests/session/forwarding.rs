//! Passing a call on to another link, under each way to drive the link that it came on.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::thread;

use ipc_core::process::Outcome;
use ipc_core::testing::Forgery;
use ipc_core::{
    Endpoint, Limits, LinkSet, Pending, Protocol, Role, StreamError, Transport, TryError,
    Unconnected, ping,
};

use self::work::server::InOpen;
use crate::fixtures::{
    GUARD, MOMENT, OVERSIZE, assert_fails, assert_sleeps, one_thread, over_each_transport, pair,
    spawner,
};

#[derive(Protocol)]
pub(crate) enum Work {
    #[call(reply = Vec<u8>)]
    Echo(Vec<u8>),
    #[call(reply = String)]
    Explain,
    #[call(stream = u32, error = u8)]
    Count,
    #[call(upload = Vec<u8>, reply = usize)]
    Weigh,
    #[call(upload = u32, stream = u32)]
    Mirror,
    #[step]
    Note,
}

fn pass_on(message: InOpen, back: &work::Client) -> ipc_core::Result<()> {
    match message {
        InOpen::Echo(bytes, reply) => reply.forward(back.echo(bytes)),
        InOpen::Explain(reply) => {
            reply.forward_with(back.explain(), |answer| format!("{answer:?}"))
        }
        InOpen::Count(reply) => reply.forward(back.count()),
        InOpen::Weigh(items, reply) => reply.forward_upload(items, back.weigh()),
        InOpen::Mirror(items, reply) => reply.forward_upload(items, back.mirror()),
        InOpen::Note => Ok(()),
    }
}

type Broker = fn(work::Server, work::Client) -> ipc_core::Result<()>;

fn blocking(mut front: work::Server, back: work::Client) -> ipc_core::Result<()> {
    loop {
        pass_on(front.recv()?, &back)?;
    }
}

/// With `IS_MEMBER`, the second link is in the set too.
fn in_a_set<const IS_MEMBER: bool>(
    mut front: work::Server,
    back: work::Client,
) -> ipc_core::Result<()> {
    let mut set = LinkSet::new()?;
    set.insert((), &front)?;
    if IS_MEMBER {
        set.insert((), &back)?;
    }
    loop {
        set.wait()?;
        front.try_recv()?.map(|message| pass_on(message, &back)).transpose()?;
    }
}

fn in_tokio(mut front: work::Server, back: work::Client) -> ipc_core::Result<()> {
    one_thread().block_on(async {
        loop {
            pass_on(front.recv_async().await?, &back)?;
        }
    })
}

const DRIVEN: [Broker; 3] = [in_a_set::<false>, in_a_set::<true>, in_tokio];

fn through(broker: Broker, transport: Transport) -> (work::Client, work::Server) {
    let ((client, front), (back, server)) = (pair(transport), pair(transport));
    thread::spawn(move || broker(front, back));
    (client, server)
}

fn through_each(transport: Transport, test: fn(work::Client, work::Server)) {
    for broker in DRIVEN.into_iter().chain([blocking as Broker]) {
        let (client, server) = through(broker, transport);
        test(client, server);
    }
}

macro_rules! next {
    ($server:expr, $name:ident($($field:pat),*)) => {
        let InOpen::$name($($field),*) = $server.recv().unwrap() else { panic!("another message") };
    };
}

#[test]
fn an_answer_comes_back_whatever_its_size() {
    over_each_transport(|transport| {
        through_each(transport, |client, mut server| {
            thread::spawn(move || {
                while let Ok(InOpen::Echo(bytes, reply)) = server.recv() {
                    reply.send(bytes).unwrap();
                }
            });
            let calls = [0, 1, 4 * OVERSIZE, 2].map(|size| (size, client.echo(vec![7; size])));
            for (size, call) in calls {
                assert_eq!(call.wait().unwrap(), vec![7; size]);
            }
        });
    });
}

#[test]
fn a_cancellation_or_the_callers_leaving_reaches_the_server() {
    over_each_transport(|transport| {
        through_each(transport, |client, mut server| {
            let cancelled = |reply: ipc_core::Reply<_>| one_thread().block_on(reply.cancelled());
            let call = client.echo(Vec::new());
            next!(server, Echo(_, reply));
            assert!(!reply.is_cancelled());
            drop(call);
            cancelled(reply);

            let call = client.echo(Vec::new());
            next!(server, Echo(_, reply));
            Forgery::<Work>::answer("Echo", 9).send(&client).unwrap();
            cancelled(reply);
            drop(call);
        });
    });
}

#[test]
fn a_server_that_fails_fails_the_call_and_not_the_broker() {
    through_each(Transport::Auto, |client, mut server| {
        let call = client.echo(Vec::new());
        drop(server.recv().unwrap());
        assert_fails!(call.wait(), Dropped);
        Forgery::<Work>::named("Note").send(&server).unwrap();
        assert!(client.explain().wait().unwrap().starts_with("Err(Violation"));
        assert!(matches!(client.count().recv(), Err(StreamError::Link(ipc_core::Error::Dropped))));
        let (upload, answer) = client.weigh();
        upload.send_all(std::iter::repeat_with(|| vec![0; OVERSIZE])).unwrap();
        assert_fails!(answer.wait(), Dropped);
        ping(&client).wait().unwrap();
    });
}

#[test]
fn a_driven_broker_has_many_calls_on_their_way() {
    for broker in DRIVEN {
        let (client, mut server) = through(broker, Transport::Auto);
        let (_slow, quick) = (client.echo(vec![1]), client.echo(vec![2]));
        next!(server, Echo(_, _unanswered));
        next!(server, Echo(bytes, reply));
        reply.send(bytes).unwrap();
        assert_eq!(quick.wait().unwrap(), [2]);
    }
}

#[test]
fn a_stream_keeps_its_items_its_error_and_its_callers_pace() {
    over_each_transport(|transport| {
        through_each(transport, |client, mut server| {
            let made = Arc::new(AtomicU32::new(0));
            let counter = made.clone();
            let server = thread::spawn(move || {
                next!(server, Count(reply));
                let items = (0..1000).inspect(move |_| _ = counter.fetch_add(1, Ordering::SeqCst));
                reply.finish_with(items.map(Ok).chain([Err(9), Ok(0)])).unwrap();
                next!(server, Count(reply));
                // It returns only when it is cancelled.
                reply.finish_with((0..).map(Ok)).unwrap();
            });
            let mut stream = client.count();
            for expected in 0..1000 {
                assert_eq!(stream.recv().unwrap(), Some(expected));
                assert!(made.load(Ordering::SeqCst) <= expected + 1 + 2 * 64);
            }
            assert!(matches!(stream.recv(), Err(StreamError::Failed(9))));
            assert_eq!(client.count().recv().unwrap(), Some(0));
            server.join().unwrap();
        });
    });
}

#[test]
fn an_upload_arrives_whole_or_is_cancelled_at_the_far_end() {
    over_each_transport(|transport| {
        through_each(transport, |client, mut server| {
            let server = thread::spawn(move || {
                next!(server, Weigh(items, reply));
                reply.send(items.into_iter().map(|item| item.unwrap().len()).sum()).unwrap();
                server
            });
            let (upload, answer) = client.weigh();
            upload.send_all((0..200).map(|_| vec![0; 100_000])).unwrap();
            assert_eq!(answer.wait().unwrap(), 200 * 100_000);

            // This server has not begun to read, so the broker is waiting for room.
            let (mut server, (upload, answer)) = (server.join().unwrap(), client.weigh());
            upload.send(vec![0]).unwrap();
            next!(server, Weigh(mut items, reply));
            drop(answer);
            one_thread().block_on(reply.cancelled());
            assert_fails!(items.recv(), Cancelled);
        });
    });
}

#[test]
fn an_upload_and_a_stream_are_forwarded_at_once() {
    through_each(Transport::Auto, |client, mut server| {
        thread::spawn(move || {
            next!(server, Mirror(items, reply));
            items.into_iter().try_for_each(|item| reply.send(item?)).and_then(|()| reply.finish())
        });
        let (upload, mirrored) = client.mirror();
        thread::spawn(|| upload.send_all(0..2000));
        assert!(mirrored.into_iter().map(Result::unwrap).eq(0..2000));
    });
}

#[test]
fn an_upload_can_be_forwarded_apart_from_its_answer() {
    let ((client, mut front), (back, mut server)) = (work::pair().unwrap(), work::pair().unwrap());
    let (upload, _answer) = client.weigh();
    upload.send_all([vec![1], vec![2]]).unwrap();
    let reader = thread::spawn(move || {
        next!(server, Weigh(items, _reply));
        items.into_iter().flat_map(Result::unwrap).collect::<Vec<_>>()
    });
    next!(front, Weigh(items, _reply));
    let (upload, _answer) = back.weigh();
    upload.forward(items).unwrap();
    assert_eq!(reader.join().unwrap(), [1, 2]);
}

#[test]
fn a_broker_sleeps_while_it_waits() {
    let ((client, mut front), (back, _server)) = (work::pair().unwrap(), work::pair().unwrap());
    let call = client.echo(Vec::new());
    assert_sleeps(|idle| {
        thread::spawn(move || call.wait_timeout(idle).map_err(drop));
        pass_on(front.recv().unwrap(), &back).unwrap();
    });
}

fn answer_while_serving<T>(mut call: Pending<T>, set: &mut LinkSet<u8>) -> T {
    loop {
        match call.try_wait() {
            Err(TryError::Again(again, _)) => call = again,
            answer => return answer.unwrap(),
        }
        set.wait_timeout(MOMENT).unwrap();
    }
}

#[test]
fn a_link_that_a_set_moved_for_a_job_blocks_as_before_and_can_join_the_set() {
    let ((client, mut front), (back, mut server)) = (work::pair().unwrap(), work::pair().unwrap());
    let mut set = LinkSet::new().unwrap();
    set.insert(0, &front).unwrap();
    let call = client.echo(vec![1]);
    pass_on(front.recv().unwrap(), &back).unwrap();
    assert_eq!(set.wait_timeout(MOMENT).unwrap(), None);
    assert!(!set.remove(&back));

    let reader = thread::spawn(move || {
        next!(server, Echo(bytes, reply));
        (0..10_000).for_each(|_| drop(server.recv().unwrap()));
        reply.send(bytes).unwrap();
    });
    (0..10_000).try_for_each(|_| back.note()).unwrap();
    set.insert(1, &back).unwrap();
    reader.join().unwrap();
    assert_eq!(set.wait().unwrap(), 1);
    assert_eq!(answer_while_serving(call, &mut set), [1]);
}

#[test]
fn a_set_lets_go_of_a_link_when_its_job_is_done() {
    let ((client, mut front), (back, mut server)) = (work::pair().unwrap(), work::pair().unwrap());
    let (mut set, call) = (LinkSet::new().unwrap(), client.echo(vec![1]));
    set.insert(0, &front).unwrap();
    pass_on(front.recv().unwrap(), &back).unwrap();
    next!(server, Echo(bytes, reply));
    reply.send(bytes).unwrap();
    assert_eq!(answer_while_serving(call, &mut set), [1]);
    drop(back);
    assert_fails!(server.recv_timeout(GUARD), Closed);
}

#[test]
fn a_blocking_stream_whose_credit_is_behind_a_full_inbox_fails() {
    let (client, mut server) = work::pair().unwrap();
    server.set_limits(Limits::default().messages(1));
    let _stream = client.count();
    (0..3).try_for_each(|_| client.note()).unwrap();
    next!(server, Count(reply));
    assert_fails!(reply.finish_with((0..).map(Ok)), InboxFull);
}

#[derive(Protocol)]
pub(crate) enum Wiring {
    #[step]
    Join(Unconnected<work::Server>, Unconnected<work::Client>),
}

pub(crate) static MIDDLE: Role<wiring::Server> = Role::new("middle", |mut link| -> Outcome {
    let wiring::server::InOpen::Join(front, back) = link.recv()?;
    Ok(blocking(front.open()?, back.open()?)?)
});

pub(crate) static BACK: Role<wiring::Server> = Role::new("back", |mut link| -> Outcome {
    let wiring::server::InOpen::Join(front, report) = link.recv()?;
    let InOpen::Count(reply) = front.open()?.recv()? else { return Err("no count".into()) };
    reply.finish_with((0..).map(Ok))?;
    Ok(report.open()?.note()?)
});

#[test]
fn a_cancellation_passes_through_three_processes_under_the_default_policy() {
    let [(ours, front), (middles, backs), (report, reports)] =
        [(); 3].map(|()| ipc_core::link::<work::Client>().unwrap());
    let [(_middle, middle), (_back, back)] =
        [&MIDDLE, &BACK].map(|it| spawner().spawn(it).unwrap());
    middle.join(front, middles).and_then(|()| back.join(backs, report)).unwrap();

    let client = ours.open().unwrap();
    assert!(client.count().into_iter().take(500).map(Result::unwrap).eq(0..500));
    assert!(matches!(reports.open().unwrap().recv(), Ok(InOpen::Note)));
}
