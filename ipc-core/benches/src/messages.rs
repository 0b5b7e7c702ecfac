//! 64-byte messages: round trips under several conditions, and a one-way flood.

use std::time::Duration;

use ipc_channel::ipc::channel;
use ipc_core::process::Spawner;
use ipc_core::{Protocol, Role, Transport};
use nix::unistd::Pid;

use crate::host::{Forked, on_one_core, under_load};
use crate::race::{CACHE_LINE, Race, checksum, checksum_of_fill, entrant};
use crate::timing::{Timing, each, paced, together};
use crate::{floor, iceoryx};

pub type Payload = [u8; 64];

/// serde has no impl for an array of 64.
pub type Halves = [[u8; 32]; 2];

pub const PAYLOAD: Payload = [7; 64];
pub const HALVES: Halves = [[7; 32]; 2];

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
    fn measure(self, peer: Pid, count: u32, trip: impl FnMut()) -> Timing {
        match self {
            Self::Busy => each(count, trip),
            Self::OneCore => Timing { processor: None, ..on_one_core(peer, || each(count, trip)) },
            Self::Loaded => Timing { processor: None, ..under_load(|| each(count, trip)) },
            Self::Sleeping => paced(500, Duration::from_micros(300), trip),
        }
    }
}

pub fn races() -> Vec<Race> {
    let no_slower = |name, transport, condition, target| Race {
        name,
        entrants: vec![
            entrant("ipc-core", move || ours(transport, condition, 20_000)),
            entrant("ipc-channel", move || with_ipc_channel(condition)),
        ],
        targets: vec![("ipc-core", "ipc-channel", target)],
    };
    vec![
        Race {
            name: "round trip, busy",
            entrants: vec![
                entrant("ipc-core", busy_round_trip),
                entrant("iceoryx2", with_iceoryx2),
                entrant(CACHE_LINE, floor::cache_line),
                entrant("the checks alone", floor::round_trip),
                entrant("ipc-channel", || with_ipc_channel(Condition::Busy)),
            ],
            targets: vec![("ipc-core", "iceoryx2", 1.5)],
        },
        no_slower("round trip, sleeping peer", None, Condition::Sleeping, 1.0 / 1.2),
        no_slower("round trip, one core", None, Condition::OneCore, 1.0),
        no_slower("round trip, loaded cores", None, Condition::Loaded, 1.0 / 1.2),
        no_slower("round trip, plain socket", Some(Transport::Socket), Condition::Busy, 1.0 / 1.2),
        Race {
            name: "one way",
            entrants: vec![
                entrant("ipc-core", ours_one_way),
                entrant(CACHE_LINE, floor::cache_line),
                entrant("ipc-channel", ipc_channel_one_way),
            ],
            targets: vec![("ipc-core", "ipc-channel", 20.0)],
        },
    ]
}

pub fn busy_round_trip() -> Timing {
    ours(None, Condition::Busy, 200_000)
}

pub fn bounce(link: &echo::Client) {
    assert!(link.bounce(PAYLOAD).wait().unwrap() == PAYLOAD);
}

fn ours(transport: Option<Transport>, condition: Condition, count: u32) -> Timing {
    let spawner =
        transport.map_or_else(Spawner::default, |fixed| Spawner::default().transport(fixed));
    let (child, link) = spawner.spawn(&ECHO).unwrap();
    condition.measure(Pid::from_raw(child.id().unwrap().cast_signed()), count, || bounce(&link))
}

fn with_ipc_channel(condition: Condition) -> Timing {
    let ((ask, asked), (answer, answered)) = (channel::<Halves>().unwrap(), channel().unwrap());
    let peer = Forked::run(|| {
        loop {
            answer.send(asked.recv().unwrap()).unwrap()
        }
    });
    condition.measure(peer.0, 5000, || {
        ask.send(HALVES).unwrap();
        assert!(answered.recv().unwrap() == HALVES);
    })
}

pub fn with_iceoryx2() -> Timing {
    iceoryx::with_echo(|ports| {
        each(200_000, || {
            ports.send(|sample| _ = sample.write_copy_of_slice(&PAYLOAD));
            ports.receive(|sample| assert!(*sample == PAYLOAD));
        })
    })
}

fn sum_of(count: u32) -> u64 {
    checksum_of_fill(7, count as usize * size_of::<Payload>())
}

fn ours_one_way() -> Timing {
    let (_child, link) = ECHO.spawn().unwrap();
    together(1_000_000, |count| {
        (0..count).for_each(|_| link.add(PAYLOAD).unwrap());
        assert_eq!(link.take_sum().wait().unwrap(), sum_of(count));
    })
}

fn ipc_channel_one_way() -> Timing {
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
    together(50_000, |count| {
        (0..count).for_each(|_| add.send(Some(HALVES)).unwrap());
        add.send(None).unwrap();
        assert_eq!(answered.recv().unwrap(), sum_of(count));
    })
}
