//! A function of 64 bytes, called in the ways that a new user would, with no option set.

use std::io::{Read, Write};
use std::num::NonZeroUsize;
use std::os::unix::net::UnixStream;
use std::process::Command;
use std::time::Duration;

use futures::StreamExt;
use ipc_core::process::{Pool, Spawner};
use ipc_core::{Function, Role};
use tarpc::server::{BaseChannel, Channel};
use tarpc::tokio_serde::formats::Bincode;
use tokio::runtime::{Builder, Runtime};

use crate::floor;
use crate::host::Forked;
use crate::messages::{self, HALVES, Halves, PAYLOAD, Payload, with_iceoryx2};
use crate::race::{Race, entrant};
use crate::timing::{Timing, each, each_awaited, together};

/// Calls in a round, where each starts a process.
const FRESH_CALLS: u32 = 200;

static SAME: Role<Function<Payload, Payload>> = Role::function("same", |payload| payload);
ipc_core::register!(SAME);

#[ipc_core::sandboxed(reuse)]
fn reused(payload: Payload) -> Payload {
    payload
}

#[ipc_core::sandboxed]
fn fresh(payload: Payload) -> Payload {
    payload
}

#[ipc_core::sandboxed]
fn call_back(count: u32, mut same: impl FnMut(Payload) -> Payload) {
    (0..count).for_each(|_| assert!(same(PAYLOAD) == PAYLOAD));
}

pub fn races() -> Vec<Race> {
    vec![
        Race {
            name: "call in a pool",
            entrants: vec![
                entrant("Pool", || {
                    let pool = pool();
                    each(100_000, || {
                        assert!(pool.call(|same| same.call(PAYLOAD)).unwrap() == PAYLOAD)
                    })
                }),
                entrant("sandboxed(reuse)", || {
                    each(100_000, || assert!(reused(PAYLOAD).unwrap() == PAYLOAD))
                }),
                entrant("iceoryx2", with_iceoryx2),
                entrant("the checks alone", floor::reused_call),
                entrant("procspawn", || {
                    let pool = procspawn::Pool::new(1).unwrap();
                    let timing = each(2000, || {
                        assert!(pool.spawn(HALVES, |halves| halves).join().unwrap() == HALVES)
                    });
                    pool.shutdown();
                    timing
                }),
            ],
            targets: vec![("sandboxed(reuse)", "iceoryx2", 1.0)],
        },
        Race {
            name: "callback",
            entrants: vec![
                entrant("closure", || {
                    together(200_000, |count| call_back(count, |same| same).unwrap())
                }),
                entrant("round trip", messages::busy_round_trip),
            ],
            targets: vec![("closure", "round trip", 0.5)],
        },
        Race {
            name: "call from a task",
            entrants: vec![
                entrant("Pool", || {
                    let pool = pool();
                    each_awaited(&runtime(), 10_000, async || {
                        assert!(
                            pool.call_async(|same| same.call(PAYLOAD)).await.unwrap() == PAYLOAD
                        );
                    })
                }),
                entrant("blocking socket", with_bare_socket),
                entrant("tarpc", with_tarpc),
            ],
            targets: vec![("Pool", "blocking socket", 2.0)],
        },
        Race {
            name: "call in a fresh process",
            entrants: vec![
                entrant("sandboxed", || {
                    each(FRESH_CALLS, || assert!(fresh(PAYLOAD).unwrap() == PAYLOAD))
                }),
                entrant("/bin/true", || {
                    each(FRESH_CALLS, || {
                        assert!(Command::new("/bin/true").status().unwrap().success())
                    })
                }),
                entrant("the checks alone", floor::fresh::measure),
                entrant("procspawn", || {
                    each(FRESH_CALLS, || {
                        assert!(procspawn::spawn(HALVES, |halves| halves).join().unwrap() == HALVES)
                    })
                }),
            ],
            targets: vec![("sandboxed", "/bin/true", 1.0)],
        },
    ]
}

fn pool() -> Pool<Function<Payload, Payload>> {
    Pool::new(&Spawner::default(), &SAME, NonZeroUsize::MIN, Duration::from_secs(30))
}

fn runtime() -> Runtime {
    Builder::new_current_thread().enable_all().build().unwrap()
}

fn with_bare_socket() -> Timing {
    let ((mut ours, mut theirs), mut buffer) =
        (UnixStream::pair().unwrap(), [0; size_of::<Payload>()]);
    let _peer = Forked::run(|| {
        loop {
            theirs.read_exact(&mut buffer).and_then(|()| theirs.write_all(&buffer)).unwrap();
        }
    });
    each(5000, || {
        ours.write_all(&PAYLOAD).and_then(|()| ours.read_exact(&mut buffer)).unwrap();
        assert!(buffer == PAYLOAD);
    })
}

#[tarpc::service]
trait Mirror {
    async fn same(halves: Halves) -> Halves;
}

#[derive(Clone)]
struct Server;

impl Mirror for Server {
    async fn same(self, _: tarpc::context::Context, halves: Halves) -> Halves {
        halves
    }
}

fn with_tarpc() -> Timing {
    fn register(stream: UnixStream) -> tokio::net::UnixStream {
        stream.set_nonblocking(true).and_then(|()| stream.try_into()).unwrap()
    }

    let (ours, theirs) = UnixStream::pair().unwrap();
    let _peer = Forked::run(|| {
        runtime().block_on(async {
            let transport =
                tarpc::serde_transport::Transport::from((register(theirs), Bincode::default()));
            BaseChannel::with_defaults(transport)
                .execute(Server.serve())
                .for_each(|call| call)
                .await;
        });
    });
    let runtime = runtime();
    let client = runtime.block_on(async {
        let transport =
            tarpc::serde_transport::Transport::from((register(ours), Bincode::default()));
        MirrorClient::new(tarpc::client::Config::default(), transport).spawn()
    });
    each_awaited(&runtime, 5000, async || {
        assert!(client.same(tarpc::context::current(), HALVES).await.unwrap() == HALVES);
    })
}
