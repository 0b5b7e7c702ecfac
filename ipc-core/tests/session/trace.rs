//! The `tracing` event for each message.

use std::fmt::{self, Write};
use std::sync::mpsc::{Sender, channel};

use tracing::span::{Attributes, Id, Record};
use tracing::{Event, Metadata, Subscriber, field::Field};

use crate::fixtures::mirror;

/// Passes on the events of the thread that made it, each as a line with all of its fields.
struct Recorder(std::thread::ThreadId, Sender<String>);

impl Subscriber for Recorder {
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        metadata.target() == "ipc_core" && std::thread::current().id() == self.0
    }

    fn register_callsite(&self, _: &'static Metadata<'static>) -> tracing::subscriber::Interest {
        tracing::subscriber::Interest::sometimes()
    }

    fn event(&self, event: &Event<'_>) {
        let mut line = String::new();
        event.record(&mut |field: &Field, value: &dyn fmt::Debug| {
            write!(line, "{field}={value:?} ").unwrap();
        });
        self.1.send(line.trim_end().to_owned()).unwrap();
    }

    fn new_span(&self, _: &Attributes<'_>) -> Id {
        Id::from_u64(1)
    }

    fn record(&self, _: &Id, _: &Record<'_>) {}

    fn record_follows_from(&self, _: &Id, _: &Id) {}

    fn enter(&self, _: &Id) {}

    fn exit(&self, _: &Id) {}
}

#[test]
fn each_message_is_traced_at_both_ends_without_its_payload() {
    // A scoped subscriber can lose a call site to another thread that reaches it first.
    let (lines, recorded) = channel();
    tracing::subscriber::set_global_default(Recorder(std::thread::current().id(), lines)).unwrap();

    let (client, mut server) = mirror::pair().unwrap();
    let call = client.reflect(b"secret".to_vec());
    let mirror::server::InOpen::Reflect(bytes, reply) = server.recv().unwrap();
    reply.send(bytes).unwrap();
    call.wait().unwrap();

    let expected = [("sending", false), ("received", false), ("sending", true), ("received", true)];
    let expected = expected.map(|(direction, is_answer)| {
        format!(
            "message={direction} protocol=\"Mirror\" name=\"Reflect\" is_answer={is_answer} \
             bytes=7 descriptors=0"
        )
    });
    assert_eq!(Vec::from_iter(recorded.try_iter()), expected);
}
