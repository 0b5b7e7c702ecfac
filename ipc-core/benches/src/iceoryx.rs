//! iceoryx2 at its fastest: both sides poll, with the service settings of its own benchmark.

use std::mem::MaybeUninit;

use iceoryx2::port::publisher::Publisher;
use iceoryx2::port::subscriber::Subscriber;
use iceoryx2::prelude::{LogLevel, Node, NodeBuilder, PortFactory, ipc, set_log_level};
use iceoryx2::service::port_factory::publish_subscribe;

use crate::host::Forked;
use crate::timing::Timing;

/// One process's ends of a channel each way, for samples of these sizes.
pub struct Ports<const SENT: usize, const RECEIVED: usize = SENT> {
    publisher: Publisher<ipc::Service, [u8; SENT], ()>,
    subscriber: Subscriber<ipc::Service, [u8; RECEIVED], ()>,
}

impl<const SENT: usize, const RECEIVED: usize> Ports<SENT, RECEIVED> {
    /// Lends `fill` the next sample, in shared memory, and sends that.
    #[inline]
    pub fn send(&self, fill: impl FnOnce(&mut [MaybeUninit<u8>])) {
        let mut sample = self.publisher.loan_uninit().unwrap();
        // SAFETY: an array of uninitialised bytes has the layout of an uninitialised array.
        fill(unsafe { &mut *sample.payload_mut().as_mut_ptr().cast::<[MaybeUninit<u8>; SENT]>() });
        // SAFETY: every `fill` here writes all the bytes.
        assert_eq!(unsafe { sample.assume_init() }.send().unwrap(), 1);
    }

    /// Lends `read` the next sample, where it is.
    #[inline]
    pub fn receive<R>(&self, read: impl FnOnce(&[u8; RECEIVED]) -> R) -> R {
        loop {
            if let Some(sample) = self.subscriber.receive().unwrap() {
                return read(&sample);
            }
        }
    }
}

/// Runs `measure` against a peer that copies each sample into its answer.
pub fn with_echo<const N: usize>(measure: impl FnOnce(&Ports<N>) -> Timing) -> Timing {
    with_peer(1, |sample, answer| _ = answer.write_copy_of_slice(sample), measure)
}

/// Runs `measure` against a peer that has `answer` each sample, with that many in flight.
///
/// No sample may start with a zero, which tells the peer to end.
pub fn with_peer<const ASKED: usize, const ANSWERED: usize>(
    in_flight: usize,
    answer: impl Fn(&[u8; ASKED], &mut [MaybeUninit<u8>]),
    measure: impl FnOnce(&Ports<ASKED, ANSWERED>) -> Timing,
) -> Timing {
    const QUIT: u8 = 0;

    set_log_level(LogLevel::Error);
    let parent = std::process::id();
    let peer = Forked::run(|| {
        let ports = open::<ANSWERED, ASKED>(parent, ["pong", "ping"], in_flight);
        let serve = |sample: &[u8; ASKED]| {
            ports.send(|room| answer(sample, room));
            sample[0]
        };
        while ports.receive(serve) != QUIT {}
    });
    let ports = open(parent, ["ping", "pong"], in_flight);
    let timing = measure(&ports);
    // It must end by itself, to remove its files.
    ports.send(|sample| sample.fill(MaybeUninit::new(QUIT)));
    peer.join();
    timing
}

fn open<const SENT: usize, const RECEIVED: usize>(
    parent: u32,
    names: [&str; 2],
    in_flight: usize,
) -> Ports<SENT, RECEIVED> {
    let node = NodeBuilder::new().create::<ipc::Service>().unwrap();
    let [sends, receives] = names.map(|direction| format!("ipc-benches/{parent}/{direction}"));
    let (outward, inward) =
        (service(&node, &sends, in_flight), service(&node, &receives, in_flight));
    let subscriber = inward.subscriber_builder().create().unwrap();
    while outward.dynamic_config().number_of_subscribers() == 0 {
        std::thread::yield_now();
    }
    Ports { publisher: outward.publisher_builder().create().unwrap(), subscriber }
}

fn service<const N: usize>(
    node: &Node<ipc::Service>,
    name: &str,
    in_flight: usize,
) -> publish_subscribe::PortFactory<ipc::Service, [u8; N], ()> {
    node.service_builder(&name.try_into().unwrap())
        .publish_subscribe::<[u8; N]>()
        .max_publishers(1)
        .max_subscribers(1)
        .history_size(0)
        .subscriber_max_buffer_size(in_flight)
        .enable_safe_overflow(true)
        .open_or_create()
        .unwrap()
}
