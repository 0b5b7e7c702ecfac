//! iceoryx2 at its fastest: both sides poll, with the service settings of its own benchmark.

use std::fmt::Debug;
use std::mem::MaybeUninit;

use iceoryx2::port::publisher::Publisher;
use iceoryx2::port::subscriber::Subscriber;
use iceoryx2::prelude::{LogLevel, NodeBuilder, PortFactory, ZeroCopySend, ipc, set_log_level};

use crate::host::Forked;
use crate::timing::Timing;

/// One process's ends of a channel each way, for samples of type `T`.
pub struct Ports<T: Debug + ZeroCopySend + 'static> {
    publisher: Publisher<ipc::Service, T, ()>,
    subscriber: Subscriber<ipc::Service, T, ()>,
}

impl<const N: usize> Ports<[u8; N]> {
    /// Lends `fill` the next sample, in shared memory, and sends that.
    #[inline]
    pub fn send(&self, fill: impl FnOnce(&mut [MaybeUninit<u8>])) {
        let mut sample = self.publisher.loan_uninit().unwrap();
        // SAFETY: an array of uninitialised bytes has the layout of an uninitialised array.
        fill(unsafe { &mut *sample.payload_mut().as_mut_ptr().cast::<[MaybeUninit<u8>; N]>() });
        // SAFETY: every `fill` here writes all the bytes.
        assert_eq!(unsafe { sample.assume_init() }.send().unwrap(), 1);
    }

    /// Lends `read` the next sample, where it is.
    #[inline]
    pub fn receive<R>(&self, read: impl FnOnce(&[u8; N]) -> R) -> R {
        loop {
            if let Some(sample) = self.subscriber.receive().unwrap() {
                return read(&sample);
            }
        }
    }
}

/// Runs `measure` against a peer that copies each sample into its answer.
pub fn with_echo<const N: usize>(measure: impl FnOnce(&Ports<[u8; N]>) -> Timing) -> Timing {
    const QUIT: u8 = 0;

    set_log_level(LogLevel::Error);
    let parent = std::process::id();
    let peer = Forked::run(|| {
        let ports = open::<N>(parent, "pong", "ping");
        let echo = |sample: &[u8; N]| {
            ports.send(|answer| _ = answer.write_copy_of_slice(sample));
            sample[0]
        };
        while ports.receive(echo) != QUIT {}
    });
    let ports = open(parent, "ping", "pong");
    let timing = measure(&ports);
    // It must end by itself, to remove its files.
    ports.send(|sample| sample.fill(MaybeUninit::new(QUIT)));
    peer.join();
    timing
}

fn open<const N: usize>(parent: u32, sends: &str, receives: &str) -> Ports<[u8; N]> {
    let node = NodeBuilder::new().create::<ipc::Service>().unwrap();
    let [outward, inward] = [sends, receives].map(|direction| {
        let name = format!("ipc-benches/{parent}/{direction}").as_str().try_into().unwrap();
        node.service_builder(&name)
            .publish_subscribe::<[u8; N]>()
            .max_publishers(1)
            .max_subscribers(1)
            .history_size(0)
            .subscriber_max_buffer_size(1)
            .enable_safe_overflow(true)
            .open_or_create()
            .unwrap()
    });
    let subscriber = inward.subscriber_builder().create().unwrap();
    while outward.dynamic_config().number_of_subscribers() == 0 {
        std::thread::yield_now();
    }
    Ports { publisher: outward.publisher_builder().create().unwrap(), subscriber }
}
