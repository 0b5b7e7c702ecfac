//! Builds that disagree never misread each other, and two versions of a service work together.

use std::thread;

use ipc_core::capability::SealedBytes;
use ipc_core::process::{Caller, Spawner};
use ipc_core::testing::Forgery;
use ipc_core::{
    Clients, Endpoint, Error, Function, LinkSet, Protocol, Role, Start, StreamError, Unconnected,
};

use crate::fixtures::{assert_fails, failure};

#[derive(Protocol)]
pub(crate) enum Post<E: Start> {
    #[step]
    End(Unconnected<E>),
}

/// A link whose ends were made by programs that need not agree.
fn join<A: Start, B: Start>() -> (A, Unconnected<B>) {
    let ((ours, theirs), (sender, mut receiver)) =
        (ipc_core::link::<A>().unwrap(), post::pair::<B>().unwrap());
    Forgery::<Post<B>>::named("End").value(theirs).unwrap().send(&sender).unwrap();
    let post::server::InOpen::End(theirs) = receiver.recv().unwrap();
    (ours.open().unwrap(), theirs)
}

fn open<A: Start, B: Start>() -> (A, B) {
    let (ours, theirs) = join::<A, B>();
    (ours, theirs.open().unwrap())
}

/// Declares one protocol, with and without a `version`, around each build's own `Payload`.
macro_rules! builds {
    ($($build:ident { $($item:item)* })*) => {$(
        #[allow(dead_code, unused_imports)]
        mod $build {
            use ipc_core::{Message, Protocol};
            use serde::{Deserialize, Serialize};

            $($item)*

            #[derive(Protocol)]
            pub(crate) enum Plain { #[call(reply = Vec<Payload>)] Get }

            #[derive(Protocol)]
            #[protocol(version = "1")]
            pub(crate) enum Versioned { #[step] Put(Option<Payload>) }
        }
    )*};
}

builds! {
    size { #[derive(Serialize, Deserialize)] pub(crate) struct Payload { width: u32, height: u32 } }
    size_again { #[derive(Message)] pub(crate) struct Payload { width: u32, height: u32 } }
    swapped { #[derive(Serialize, Deserialize)] pub(crate) struct Payload { height: u32, width: u32 } }
    signed { #[derive(Message)] pub(crate) struct Payload { width: u32, height: i32 } }
    renamed { #[derive(Message)] pub(crate) struct Payload { across: u32, height: u64 } }
    aliased {
        #[derive(Serialize, Deserialize)]
        pub(crate) struct Payload { #[serde(alias = "width", alias = "w")] across: u32, height: u32 }
    }
    aliased_signed {
        #[derive(Serialize, Deserialize)]
        pub(crate) struct Payload { #[serde(alias = "width")] across: u32, height: i32 }
    }
    keyed {
        #[derive(PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
        pub(crate) struct Id(String);
        pub(crate) type Payload = std::collections::BTreeMap<Id, u32>;
    }
    keyed_signed {
        pub(crate) type Payload = std::collections::BTreeMap<super::keyed::Id, i32>;
    }
    tree {
        #[derive(Serialize, Deserialize)]
        pub(crate) enum Payload { Node(Vec<Payload>), Leaf { at: std::net::IpAddr, count: std::num::NonZeroU32, weight: (u8, u16) } }
    }
    tree_signed {
        #[derive(Serialize, Deserialize)]
        pub(crate) enum Payload { Node(Vec<Payload>), Leaf { at: std::net::IpAddr, count: std::num::NonZeroU32, weight: (u8, i16) } }
    }
    two { #[derive(Message)] pub(crate) enum Payload { Low, High(Result<u32, std::ops::Bound<u32>>) } }
    two_renamed { #[derive(Message)] pub(crate) enum Payload { Off, High(Result<u32, std::ops::Bound<u32>>) } }
    two_aliased {
        #[derive(Serialize, Deserialize)]
        pub(crate) enum Payload { #[serde(alias = "Low")] Off, High(Result<u32, std::ops::Bound<u32>>) }
    }
    two_deeply_signed { #[derive(Message)] pub(crate) enum Payload { Low, High(Result<u32, std::ops::Bound<i32>>) } }
    three { #[derive(Message)] pub(crate) enum Payload { Low, High(Result<u32, std::ops::Bound<u32>>), Top(u8) } }
    three_inserted { #[derive(Message)] pub(crate) enum Payload { None, Low, High(Result<u32, std::ops::Bound<u32>>) } }
    tree_swapped {
        #[derive(Serialize, Deserialize)]
        pub(crate) enum Payload { Leaf { at: std::net::IpAddr, count: std::num::NonZeroU32, weight: (u8, u16) }, Node(Vec<Payload>) }
    }
}

fn agree<A: Start, B: Start>() -> bool {
    let (one, other) = open::<A, B>();
    match [one.check_open(), other.check_open()] {
        [Ok(()), Ok(())] => true,
        [Err(Error::Mismatch(_)), Err(Error::Mismatch(_))] => false,
        outcomes => panic!("{outcomes:?}"),
    }
}

#[test]
fn payloads_of_other_shapes_are_a_mismatch_and_a_version_forgives_only_what_reads_the_same() {
    macro_rules! agreement {
        ($one:ident, $other:ident) => {
            [
                agree::<$one::plain::Client, $other::plain::Server>(),
                agree::<$one::versioned::Client, $other::versioned::Server>(),
            ]
        };
    }
    assert_eq!(agreement!(size, size_again), [true, true]);
    assert_eq!(agreement!(size, swapped), [false, false]);
    assert_eq!(agreement!(size, signed), [false, false]);
    assert_eq!(agreement!(size, renamed), [false, true]);
    assert_eq!(agreement!(size, aliased), [false, true]);
    assert_eq!(agreement!(size, aliased_signed), [false, false]);
    assert_eq!(agreement!(keyed, keyed_signed), [false, false]);
    assert_eq!(agreement!(tree, tree), [true, true]);
    assert_eq!(agreement!(tree, tree_swapped), [false, false]);
    assert_eq!(agreement!(tree, tree_signed), [false, false]);
    assert_eq!(agreement!(two, three), [false, true]);
    assert_eq!(agreement!(two, two_renamed), [false, true]);
    assert_eq!(agreement!(two, two_aliased), [false, true]);
    assert_eq!(agreement!(two, three_inserted), [false, false]);
    assert_eq!(agreement!(two, two_deeply_signed), [false, false]);
}

#[derive(Protocol)]
#[protocol(version = "1")]
pub(crate) enum Carry<T: ipc_core::Message> {
    #[step]
    Load(T),
}

#[test]
fn bytes_of_any_length_can_be_read_as_the_text_or_path_that_has_their_layout() {
    fn read_as<T: ipc_core::Message + 'static>(text: &str) -> T {
        let (client, mut server) = open::<carry::Client<Vec<u8>>, carry::Server<T>>();
        thread::scope(|scope| {
            scope.spawn(|| client.load(text.into()).unwrap());
            let carry::server::InOpen::Load(value) = server.recv().unwrap();
            value
        })
    }

    for length in [10, 100 << 10] {
        let text = "a".repeat(length);
        assert!(read_as::<String>(&text) == text);
        assert!(read_as::<std::path::PathBuf>(&text).as_os_str() == &*text);
    }
}

#[test]
fn a_difference_in_a_late_message_is_a_mismatch_that_names_it() {
    macro_rules! long {
        ($($build:ident: $last:ty;)*) => {$(
            mod $build {
                #[derive(ipc_core::Protocol)]
                #[protocol(version = "1")]
                pub(crate) enum Long {
                    #[step] A, #[step] B, #[step] C, #[step] D, #[step] E, #[step] F, #[step] G,
                    #[step] H, #[step] I, #[step] J, #[step] K, #[step] L, #[step] M, #[step] N,
                    #[step] O, #[step] P, #[step] Q, #[step] R, #[step] S, #[step] T, #[step] U,
                    #[step] V, #[step] W, #[step] X, #[step] Y, #[step] Z(super::two::Payload),
                    #[step] Last($last),
                }
            }
        )*};
    }
    long! { unsigned: u32; signed: i32; }
    let (client, _server) = open::<unsigned::long::Client, signed::long::Server>();
    let error = failure(client.check_open());
    assert!(matches!(error, Error::Mismatch(_)) && error.to_string().contains("`Last`"), "{error}");
}

static HALF: Role<Function<u32, u32>> = Role::function("half", |number| number / 2);

#[test]
fn a_function_of_other_types_is_a_mismatch() {
    fn half<I: ipc_core::Message + 'static, O: ipc_core::Message + 'static>(
        input: I,
    ) -> ipc_core::Result<O> {
        let (caller, function) = join::<Caller<I, O>, _>();
        let _child = Spawner::unsandboxed().spawn_on(&HALF, function).unwrap();
        caller.call(input).wait()
    }
    assert_eq!(half::<u32, u32>(14).unwrap(), 7);
    assert_fails!(half::<u32, i32>(14), Mismatch(_));
    assert_fails!(half::<i32, u32>(14), Mismatch(_));
}

mod old {
    use ipc_core::{Message, Protocol};

    #[derive(Debug, PartialEq, Message)]
    pub(crate) struct Info {
        pub name: String,
        pub size: u32,
    }

    #[derive(Protocol)]
    #[protocol(version = "1", described)]
    pub(crate) enum Disk {
        #[call(reply = Info)]
        Create { name: String, size: u32 },
        #[event]
        Created(String),
        #[call]
        Label(u32),
    }

    pub(crate) struct Service;

    impl disk::server::Handler for Service {
        fn create(&mut self, name: String, size: u32) -> Info {
            Info { name, size }
        }

        fn label(&mut self, _: u32) {}
    }
}

mod new {
    use ipc_core::capability::SealedBytes;
    use ipc_core::{Message, Protocol, StreamReply};

    #[derive(Debug, PartialEq, Message)]
    pub(crate) struct Info {
        #[message(default)]
        pub is_sparse: bool,
        pub size: u64,
        pub name: String,
    }

    #[derive(Protocol)]
    #[protocol(version = "1", described)]
    pub(crate) enum Disk {
        #[call(reply = Info)]
        Create { image: Option<SealedBytes>, size: u64, name: String },
        #[event]
        Created(String),
        #[call]
        Label(i32),
        #[call]
        Trim(SealedBytes),
        #[call(stream = String)]
        List,
        #[event]
        Trimmed,
        #[step]
        Spin,
    }

    pub(crate) struct Service(pub disk::server::OpenSender);

    impl disk::server::Handler for Service {
        fn create(&mut self, image: Option<SealedBytes>, size: u64, name: String) -> Info {
            assert!(matches!(
                self.0.trimmed(),
                Err(ipc_core::Error::Unsupported { message: "Trimmed", .. })
            ));
            self.0.created(name.clone()).unwrap();
            Info { is_sparse: image.is_none(), size, name }
        }

        fn label(&mut self, _: i32) {}

        fn trim(&mut self, _: SealedBytes) {}

        fn spin(&mut self) {}

        fn list(&mut self, reply: StreamReply<String>) -> ipc_core::Result<()> {
            reply.finish()
        }
    }
}

#[test]
fn a_new_client_works_with_an_old_service() {
    let (client, server) = join::<new::disk::Client, old::disk::Server>();
    // These leave before the service has said what it knows.
    let (early, mut stream, cancelled) =
        (client.trim(SealedBytes::new(b"x")), client.list(), client.trim(SealedBytes::new(b"x")));
    drop(cancelled);
    let serving = thread::spawn(|| server.open().unwrap().serve(old::Service));
    assert_fails!(early.wait(), Unsupported { message: "Trim", .. });
    assert!(matches!(stream.recv(), Err(StreamError::Link(Error::Unsupported { .. }))));
    assert_fails!(client.trim(SealedBytes::new(b"x")).wait(), Unsupported { .. });

    let info = client.create(Some(SealedBytes::new(b"image")), 640, "a".into()).wait().unwrap();
    assert_eq!(info, new::Info { is_sparse: false, size: 640, name: "a".into() });

    assert_fails!(client.label(-4).wait(), Closed | Error::Dropped);
    let error = failure(serving.join().unwrap());
    assert!(
        matches!(error, Error::Mismatch(_))
            && error.to_string().contains("`0` has a different type"),
        "{error}"
    );
}

#[test]
fn an_old_client_works_with_a_new_service() {
    let (mut client, server) = open::<old::disk::Client, new::disk::Server>();
    let service = new::Service(server.sender());
    thread::spawn(|| server.serve(service));
    assert_eq!(
        client.create("a".into(), 480).wait().unwrap(),
        old::Info { name: "a".into(), size: 480 }
    );
    assert!(matches!(client.recv(), Ok(old::disk::client::InOpen::Created(name)) if name == "a"));
}

#[test]
fn a_message_that_was_put_in_the_middle_is_a_mismatch() {
    mod inserted {
        #[derive(ipc_core::Protocol)]
        #[protocol(version = "1", described)]
        pub(crate) enum Disk {
            #[call(reply = super::old::Info)]
            Destroy { name: String, size: u32 },
            #[call(reply = super::old::Info)]
            Create { name: String, size: u32 },
        }
    }
    assert!(!agree::<inserted::disk::Client, old::disk::Server>());
}

#[test]
fn a_peer_that_floods_unknown_calls_and_never_reads_is_refused() {
    let (client, server) = open::<new::disk::Client, old::disk::Server>();
    client.set_nonblocking(true);
    let refusal = (0..1_000_000).find_map(|_| {
        let _ = Forgery::<new::Disk>::named("Trim").send(&client);
        server.check_open().err()
    });
    assert!(refusal.unwrap().to_string().contains("more unknown calls"));
}

#[test]
fn a_new_step_is_unsupported_once_the_peer_has_opened_and_a_mismatch_before() {
    let (client, _server) = open::<new::disk::Client, old::disk::Server>();
    assert_fails!(client.spin(), Unsupported { .. });
    client.check_open().unwrap();

    let (client, server) = join::<new::disk::Client, old::disk::Server>();
    client.spin().unwrap();
    assert_fails!(server.open().unwrap().recv(), Mismatch(_));
}

#[test]
fn a_version_may_add_the_first_event() {
    mod older {
        #[derive(ipc_core::Protocol)]
        #[protocol(version = "1", described)]
        pub(crate) enum Log {
            #[step]
            Line,
        }
    }
    mod newer {
        #[derive(ipc_core::Protocol)]
        #[protocol(version = "1", described)]
        pub(crate) enum Log {
            #[step]
            Line,
            #[event]
            Rotated,
        }
    }
    let (client, mut server) = open::<newer::log::Client, older::log::Server>();
    client.line().unwrap();
    let older::log::server::InOpen::Line = server.recv().unwrap();
}

#[test]
fn a_new_event_for_all_clients_passes_over_an_old_one() {
    let (mut set, mut clients) = (LinkSet::new().unwrap(), Clients::new());
    let (mut client, server) = open::<old::disk::Client, new::disk::Server>();
    server.check_open().unwrap();
    clients.admit(&mut set, |id| id, server, ()).unwrap();
    clients.for_each(|client| client.link.trimmed());
    clients.for_each(|client| client.link.created("a".into()));
    assert!(matches!(client.recv(), Ok(old::disk::client::InOpen::Created(_))));
}

#[test]
fn finding_a_shape_gives_no_made_up_value_to_a_conversion() {
    use std::sync::atomic::{AtomicBool, Ordering};

    static HAS_CONVERTED: AtomicBool = AtomicBool::new(false);

    #[derive(PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
    #[serde(from = "String")]
    struct Id(String);

    impl From<String> for Id {
        fn from(text: String) -> Self {
            HAS_CONVERTED.store(true, Ordering::Relaxed);
            Self(text)
        }
    }

    drop(post_of::pair::<(Id, u32)>().unwrap());
    drop(post_of::pair::<std::collections::BTreeMap<(keyed::Id, Id), u32>>().unwrap());
    assert!(!HAS_CONVERTED.load(Ordering::Relaxed));
}

#[derive(Protocol)]
pub(crate) enum PostOf<T: serde::Serialize + serde::de::DeserializeOwned> {
    #[step]
    Data(T),
}

mod with_upload {
    pub(super) mod older {
        #[derive(ipc_core::Protocol)]
        #[protocol(version = "1", described)]
        pub(crate) enum Shelf {
            #[call]
            Touch,
        }
    }

    pub(super) mod newer {
        #[derive(ipc_core::Protocol)]
        #[protocol(version = "1", described)]
        pub(crate) enum Shelf {
            #[call]
            Touch,
            #[call(upload = u8)]
            Put,
        }
    }
}

#[test]
fn an_upload_to_an_older_peer_fails_its_call_alone_even_before_the_hello() {
    use with_upload::{newer, older};
    let (client, server) = join::<newer::shelf::Client, older::shelf::Server>();
    let (upload, answer) = client.put();
    upload.send(1).unwrap();
    let (finished, other) = client.put();
    finished.send_all([1, 2]).unwrap();
    let touch = client.touch();

    let older::shelf::server::InOpen::Touch(reply) = server.open().unwrap().recv().unwrap();
    reply.send(()).and_then(|()| touch.wait()).unwrap();
    assert_fails!(answer.wait(), Unsupported { message: "Put", .. });
    assert_fails!(other.wait(), Unsupported { message: "Put", .. });
    assert!(upload.is_cancelled());
}
