//! What each side of each protocol can honestly say, and what it does with what it hears.

use std::any::Any;
use std::fmt::Debug;
use std::time::Duration;

use contracts::*;
use ipc_core::capability::SealedBytes;
use ipc_core::{Error, Pending, Protocol, Result, Spec, Start, TryError};

use super::ledger::Ledger;
use super::samples::*;
use super::specimens::Specimens;
use super::{assert_is_the_peers_fault, session};
use crate::Reached;

pub(super) trait Actor: Debug + From<Self::Start> {
    type Start: Start;

    /// Tries to send one of its messages.
    fn act(&mut self, choice: usize) -> Option<Call>;

    /// Receives a message, and gives its name. A call that it has no answer for is dropped.
    fn serve(&mut self, specimens: &Specimens) -> Result<Option<String>>;

    /// What it has sent and heard, if it keeps count.
    fn ledger(&self) -> Option<&Ledger> {
        None
    }

    /// Takes whatever has arrived outside its inbox.
    fn catch_up(&mut self) {}
}

/// Polls a call, and says whether it is still pending.
pub(super) type Call = Box<dyn FnMut(&Specimens) -> bool>;

pub(super) trait Sent {
    fn call(self) -> Option<Call>;
}

/// A step fails in the wrong state, or once the link has ended.
impl Sent for Result<()> {
    fn call(self) -> Option<Call> {
        None
    }
}

impl<T: 'static> Sent for Pending<T> {
    fn call(self) -> Option<Call> {
        let mut pending = Some(self);
        Some(Box::new(move |specimens| {
            match pending.take().expect("it is polled while pending").try_wait() {
                Ok(answer) => {
                    if let Ok(bytes) = <Box<dyn Any>>::downcast::<SealedBytes>(Box::new(answer)) {
                        specimens.check_bytes(*bytes);
                    }
                }
                Err(TryError::Again(again, _)) => pending = Some(again),
                Err(TryError::Failed(
                    Error::Dropped
                    | Error::Crossed
                    | Error::WrongState { .. }
                    | Error::Unsupported { .. },
                )) => {}
                Err(TryError::Failed(error)) => assert_is_the_peers_fault(&error),
            }
            pending.is_some()
        }))
    }
}

/// Lets a ping stand among the messages of a side.
trait Ping: ipc_core::Endpoint + Sized {
    fn ping(&self) -> Pending<()> {
        ipc_core::ping(self)
    }
}

impl<E: ipc_core::Endpoint> Ping for E {}

/// Each side is its module and start, the messages that it sends, and those that it acts on.
macro_rules! sessions {
    ($specimens:ident; $($protocol:ident in $module:ident { $(
        $side:ident $start:ident [$($method:ident $arguments:tt),*]
        $({ $($heard:pat => $reaction:expr),* $(,)? })?
    )* })*) => {
        pub(super) const SESSIONS: &[(&Spec, fn(crate::input::Input<'_>) -> Reached)] =
            &[$(($protocol::SPEC, session::<$($module::$side::Any),*>)),*];

        $($(#[allow(unused, unreachable_patterns, reason = "some sides only send, or only hear")]
        impl Actor for $module::$side::Any {
            type Start = $module::$start;

            fn act(&mut self, choice: usize) -> Option<Call> {
                let moves: &[fn(&mut Self) -> _] = &[$(|side| side.$method $arguments.call()),*];
                moves.get(choice.checked_rem(moves.len())?)?(self)
            }

            fn serve(&mut self, $specimens: &Specimens) -> Result<Option<String>> {
                use $module::$side::InAny::*;
                let Some(message) = self.try_recv()? else { return Ok(None) };
                let name = format!("{message:?}");
                match message {
                    $($($heard => _ = $reaction,)*)?
                    _ => {}
                }
                Ok(Some(name))
            }
        })*)*
    };
}

sessions! { specimens;
    Rendering in rendering {
        broker Broker [load(document(), end()), input(Input::Resize(Size::default())), ping(), stop()]
        { Navigate(_, reply) => reply.send(()), Printed(printout) => specimens.check_bytes(printout.pdf) }
        renderer Renderer [
            painted(PageState::new(Progress::Settled)),
            report(Report::LoadFailed("a".into(), LoadError::Status(404))),
            navigate(navigation()),
            open_window(url().into()),
            script_deadline(Some(Duration::MAX)),
            failed(Refusal::Document("a".into())),
            printed(printout()),
            failed(Refusal::Selector("a".into()))
        ]
        { Load { grants, .. } => grants.open(), Input(_, reply) => reply.send(()) }
    }
    Granting in granting {
        renderer Renderer [loader(), cookies(), storage(), fonts(), compositor(), decode(encoded())]
        broker Broker []
        { Loader(reply) => reply.send(end()), Decode(_, reply) => reply.send(Ok(image())) }
    }
    NetControl in net_control {
        broker Broker [
            start(settings(), end(), end(), Some(end()), Some(Err("a".into()))),
            bind_vault(end()),
            serve_fetches(zone(), end()),
            serve_loads(identity(), Default::default(), 1, end()),
            serve_cookies(identity(), end()),
            set_cookie(zone(), url(), PIXEL.into()),
            close_zone(zone()),
            ping()
        ]
        net Net [start_started(), start_refused("a".into())] {
            ServeLoads { identity, link, .. } => (identity.origin.at("/").port(), link.open()),
            SetCookie { reply, .. } => reply.send(Err(CookieError::Refused("a".into()))),
        }
    }
    Lookups in lookups {
        net Net [find("a".into()), files()]
        broker Broker [] {
            Find(_, reply) => reply.send(Ok(vec![[192, 0, 2, 1].into()])),
            Files(reply) => reply.send(contracts::ResolverFiles::here()),
        }
    }
    Relaying in relaying {
        net Net [connect(([127, 0, 0, 1], 1).into())]
        broker Broker [] {
            Connect(_, reply) => reply.send(Err("a".into())),
        }
    }
    Fetching in fetching {
        client Client [fetch(request()), navigate(request(), Some(url().origin()), Default::default())]
        server Server [] {
            Fetch(request, reply) =>
                (request.url.host(), reply.send(Ok(response(NetBody::Stream(stream()))))),
            Navigate { reply, .. } => reply.send(Err(FetchError::TimedOut(Duration::MAX))),
        }
    }
    Loading in loading {
        client Client [load(subrequest())]
        server Server []
        { Load(_, reply) => reply.send(Ok(Loaded::Readable(response(Body::Stream(stream()))))) }
    }
    PageCookies in page_cookies {
        client Client [read("/".into()), write("/".into(), PIXEL.into())]
        server Server [] { Read { path, reply } => (url().origin().at(&path), reply.send(PIXEL.into())) }
    }
    VaultControl in vault_control {
        broker Broker [open(file()), bind_net(end()), ping()]
        vault Vault [open_opened(), open_unreadable("a".into())] { BindNet(link) => link.open() }
    }
    CookieJar in cookie_jar {
        net Net [
            attach(zone(), url(), Relation::SameSite),
            visible(zone(), url()),
            set(zone(), url(), CookieSource::Script, vec![PIXEL.into()]),
            end_session(zone())
        ]
        vault Vault []
        { Attach { reply, .. } => reply.send(PIXEL.into()), Set { reply, .. } => reply.send(Ok(())) }
    }
    StorageControl in storage_control {
        broker Broker [open(file(), Quotas::default()), admit(identity(), end()), close_zone(zone()), ping()]
        storage Storage [open_opened(), open_unreadable("a".into())]
    }
    LocalStorage in local_storage {
        client Client [get("a".into()), set("a".into(), "b".into()), remove("a".into()), clear(), keys()]
        server Server [] {
            Get(_, reply) => reply.send(Ok(Some("b".into()))),
            Keys(reply) => reply.send(Ok(vec!["a".into()])),
        }
    }
    Decoding in decoding {
        broker Broker [decode(encoded())]
        { Decoded(image) => specimens.check_bytes(image.pixels) }
        decoder Decoder [decoded(image()), broken("a".into())]
        { Decode(image) => specimens.check_bytes(image.bytes) }
    }
    FontControl in font_control {
        broker Broker [admit(end()), ping()]
        font Font [] { Admit(link) => link.open() }
    }
    Fonts in fonts {
        client Client [
            find(Family::Named("a".into()), FontStyle::default()),
            fall_back('é', "en".into(), FontStyle::default()),
            read(1, 0)
        ]
        server Server [] {
            Find { reply, .. } => reply.send(Some(face())),
            Read { reply, .. } => reply.send(Some(sealed())),
        }
    }
    GpuControl in gpu_control {
        broker Broker [admit(end(), end()), ping()]
        gpu Gpu []
    }
    Painting in painting {
        renderer Renderer [put(0, tile()), commit(vec![(0, Point::default())])]
        gpu Gpu []
        { Put { tile, .. } => specimens.check_tile(tile), Commit(_, reply) => reply.send(()) }
    }
    Viewing in viewing {
        broker Broker [compose(Size::default()), present(tile().size()), rest()]
        gpu Gpu [] { Compose(_, reply) | ComposeTransparent(_, reply) => reply.send(sealed()), Present(_, reply) => reply.send(None) }
    }
    Mixing in mixing {
        broker Broker [start(sink(), Duration::ZERO), play(stream()), finish()]
        audio Audio [finish_done(Err(MixError::Full))]
        { Play(stream, reply) => (stream.open().map(|mut it| it.try_read(&mut [0])), reply.send(Ok(()))) }
    }
}
