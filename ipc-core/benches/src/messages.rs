//! 64-byte messages: round trips under several conditions, and a one-way flood.

use std::sync::atomic::Ordering;
use std::time::Duration;

use iceoryx2::prelude::{NodeBuilder, ipc};
use ipc_channel::ipc::channel;
use ipc_core::process::Spawner;
use ipc_core::{Protocol, Role, Transport};
use nix::unistd::Pid;

use crate::host::{Bare, Forked, on_one_core, spin_until, under_load};
use crate::race::{Race, checksum, checksum_of_fill, entrant, mean, mean_paced};

type Payload = [u8; 64];

/// serde has no impl for an array of 64.
type Halves = [[u8; 32]; 2];

const PAYLOAD: Payload = [7; 64];
const HALVES: Halves = [[7; 32]; 2];

#[derive(Protocol)]
pub enum Echo {
    #[call(reply = Payload)]
    Bounce(Payload),
    #[step]
    Add(Payload),
    #[call(reply = u64)]
    TakeSum,
}

pub static ECHO: Role<echo::Server> = Role::new("echo", |mut link| {
    let mut sum = 0u64;
    loop {
        match link.recv()? {
            echo::server::InOpen::Bounce(payload, reply) => reply.send(payload)?,
            echo::server::InOpen::Add(payload) => sum = sum.wrapping_add(checksum(&payload)),
            echo::server::InOpen::TakeSum(reply) => reply.send(std::mem::take(&mut sum))?,
        }
    }
});

#[derive(Clone, Copy)]
enum Condition {
    Busy,
    /// The peer has had time to fall asleep before each message.
    Sleeping,
    OneCore,
    Loaded,
}

impl Condition {
    fn measure(self, peer: Pid, count: u32, mut trip: impl FnMut()) -> Duration {
        let mut busy = || mean(count, |count| (0..count).for_each(|_| trip()));
        match self {
            Self::Busy => busy(),
            Self::OneCore => on_one_core(peer, busy),
            Self::Loaded => under_load(busy),
            Self::Sleeping => mean_paced(500, Duration::from_micros(300), trip),
        }
    }
}

pub fn races() -> Vec<Race> {
    let no_slower = |name, transport, condition| Race {
        name,
        entrants: vec![
            entrant("ipc-core", move || ours(transport, condition, 20_000)),
            entrant("ipc-channel", move || with_ipc_channel(condition)),
        ],
        targets: vec![("ipc-core", "ipc-channel", 1.0 / 1.2)],
    };
    vec![
        Race {
            name: "round trip, busy",
            entrants: vec![
                entrant("ipc-core", || ours(Transport::SharedMemory, Condition::Busy, 200_000)),
                entrant("ipc-channel", || with_ipc_channel(Condition::Busy)),
                entrant("iceoryx2", with_iceoryx2),
                entrant("cache line", with_cache_line),
            ],
            targets: vec![("ipc-core", "iceoryx2", 1.0), ("ipc-core", "ipc-channel", 20.0)],
        },
        no_slower("round trip, sleeping peer", Transport::SharedMemory, Condition::Sleeping),
        no_slower("round trip, one core", Transport::SharedMemory, Condition::OneCore),
        no_slower("round trip, loaded cores", Transport::SharedMemory, Condition::Loaded),
        no_slower("round trip, plain socket", Transport::Socket, Condition::Busy),
        Race {
            name: "one way",
            entrants: vec![
                entrant("ipc-core", ours_one_way),
                entrant("ipc-channel", ipc_channel_one_way),
            ],
            targets: vec![("ipc-core", "ipc-channel", 20.0)],
        },
    ]
}

pub fn bounce(link: &echo::Client) {
    assert!(link.bounce(PAYLOAD).wait().unwrap() == PAYLOAD);
}

fn ours(transport: Transport, condition: Condition, count: u32) -> Duration {
    let (child, link) = Spawner::processes().transport(transport).spawn(&ECHO).unwrap();
    condition.measure(Pid::from_raw(child.id().unwrap().cast_signed()), count, || bounce(&link))
}

fn with_ipc_channel(condition: Condition) -> Duration {
    let ((ask, asked), (answer, answered)) = (channel::<Halves>().unwrap(), channel().unwrap());
    let peer = Forked::run(|| {
        loop {
            answer.send(asked.recv().unwrap()).unwrap()
        }
    });
    condition.measure(peer.0, 20_000, || {
        ask.send(HALVES).unwrap();
        assert!(answered.recv().unwrap() == HALVES);
    })
}

/// One side's part, given the means to send and to receive.
type Play<'a> = &'a mut dyn FnMut(&dyn Fn(Payload), &dyn Fn() -> Payload);

/// Both sides poll, which is iceoryx2 at its fastest.
fn with_iceoryx2() -> Duration {
    let parent = std::process::id();
    let side = |sends: &str, receives: &str, play: Play<'_>| {
        let node = NodeBuilder::new().create::<ipc::Service>().unwrap();
        let service = |direction| {
            let name = format!("ipc-benches/{parent}/{direction}").as_str().try_into().unwrap();
            node.service_builder(&name)
                .publish_subscribe::<Payload>()
                .history_size(0)
                .open_or_create()
                .unwrap()
        };
        let (outward, inward) = (service(sends), service(receives));
        let subscriber = inward.subscriber_builder().create().unwrap();
        while iceoryx2::service::port_factory::PortFactory::dynamic_config(&outward)
            .number_of_subscribers()
            == 0
        {
            std::thread::yield_now();
        }
        let publisher = outward.publisher_builder().create().unwrap();
        let receive = || loop {
            if let Some(sample) = subscriber.receive().unwrap() {
                return *sample;
            }
        };
        play(&|payload| assert_eq!(publisher.send_copy(payload).unwrap(), 1), &receive);
    };
    iceoryx2::prelude::set_log_level(iceoryx2::prelude::LogLevel::Error);
    let peer = Forked::run(|| {
        side("pong", "ping", &mut |send, receive| {
            std::iter::repeat_with(receive)
                .take_while(|payload| *payload == PAYLOAD)
                .for_each(send);
        });
    });
    let (mut time, mut peer) = (Duration::ZERO, Some(peer));
    side("ping", "pong", &mut |send, receive| {
        time = Condition::Busy.measure(Pid::this(), 200_000, || {
            send(PAYLOAD);
            assert!(receive() == PAYLOAD);
        });
        // It must end by itself, to remove its files.
        send([0; 64]);
        peer.take().into_iter().for_each(Forked::join);
    });
    time
}

fn with_cache_line() -> Duration {
    let memory = Bare::new(0);
    let [line, _] = memory.counters();
    let peer = Forked::run(|| {
        for ping in (1..).step_by(2) {
            spin_until(line, ping);
            line.store(ping + 1, Ordering::Release);
        }
    });
    Condition::Busy
        .measure(peer.0, 200_000, || spin_until(line, line.fetch_add(1, Ordering::AcqRel) + 2))
}

fn sum_of(count: u32) -> u64 {
    checksum_of_fill(7, count as usize * size_of::<Payload>())
}

fn ours_one_way() -> Duration {
    let (_child, link) =
        Spawner::processes().transport(Transport::SharedMemory).spawn(&ECHO).unwrap();
    mean(1_000_000, |count| {
        (0..count).for_each(|_| link.add(PAYLOAD).unwrap());
        assert_eq!(link.take_sum().wait().unwrap(), sum_of(count));
    })
}

fn ipc_channel_one_way() -> Duration {
    let ((add, added), (answer, answered)) =
        (channel::<Option<Halves>>().unwrap(), channel().unwrap());
    let _peer = Forked::run(|| {
        loop {
            let payloads = std::iter::from_fn(|| added.recv().unwrap());
            answer
                .send(
                    payloads
                        .map(|halves| checksum(halves.as_flattened()))
                        .fold(0, u64::wrapping_add),
                )
                .unwrap();
        }
    });
    mean(100_000, |count| {
        (0..count).for_each(|_| add.send(Some(HALVES)).unwrap());
        add.send(None).unwrap();
        assert_eq!(answered.recv().unwrap(), sum_of(count));
    })
}
