//! Each service says why it drops a client.

use contracts::{
    Identity, Point, Quotas, WebUrl, Zone, cookie_jar, fonts, loading, local_storage, net_control,
    painting, storage_control, vault_control, viewing,
};
use ipc_core::process::Spawner;
use ipc_core::testing::Forgery;
use ipc_core::{Start, Unconnected};

use crate::Log;
use crate::support::settings;

fn spawner() -> Spawner {
    Spawner::processes()
}

fn identity() -> Identity {
    let url: WebUrl = "http://a.test/".parse().unwrap();
    Identity { zone: Zone::throwaway(), origin: url.origin() }
}

/// A client that has sent a malformed `message`, and the end for its service.
fn forger<E: Start>(message: &str) -> (E, Unconnected<E::Peer>) {
    let (ours, theirs) = ipc_core::link::<E>().unwrap();
    let ours = ours.open().unwrap();
    Forgery::<E::Protocol>::named(message).bytes(b"\xff").send(&ours).unwrap();
    (ours, theirs)
}

#[test]
fn net_logs_a_renderer_that_breaks_its_protocol() {
    let log = Log::start();
    let (_child, idle) = spawner().spawn(&net::ROLE).unwrap();
    let (to_vault, _vault) = ipc_core::link().unwrap();
    let started = idle
        .start(settings(), to_vault, ipc_core::link().unwrap().0, None, None)
        .unwrap()
        .wait()
        .unwrap();
    let net_control::broker::StartOutcome::Started(net) = started else { panic!("{started:?}") };
    let (_forger, link) = forger::<loading::Client>("Load");
    net.serve_loads(identity(), Default::default(), 1, link).unwrap();
    log.expect(&["WARN net", "dropped a client", "`Loading` violated"]);
}

#[test]
fn the_vault_logs_a_net_that_breaks_its_protocol() {
    let log = Log::start();
    let (_child, idle) = spawner().spawn(&vault::ROLE).unwrap();
    let opened = idle.open(None).unwrap().wait().unwrap();
    let vault_control::broker::OpenOutcome::Opened(vault) = opened else { panic!("{opened:?}") };
    let (_forger, link) = forger::<cookie_jar::Net>("Set");
    vault.bind_net(link).unwrap();
    log.expect(&["WARN ipc_core", "dropped a client", "`CookieJar` violated"]);
}

#[test]
fn storage_logs_a_renderer_that_breaks_its_protocol() {
    let log = Log::start();
    let (_child, idle) = spawner().spawn(&storage::ROLE).unwrap();
    let opened = idle.open(None, Quotas::default()).unwrap().wait().unwrap();
    let storage_control::broker::OpenOutcome::Opened(storage) = opened else {
        panic!("{opened:?}")
    };
    let (_forger, link) = forger::<local_storage::Client>("Set");
    storage.admit(identity(), link).unwrap();
    log.expect(&["WARN ipc_core", "dropped a client", "`LocalStorage` violated"]);
}

#[test]
fn font_logs_a_renderer_that_breaks_its_protocol() {
    let log = Log::start();
    let (_child, font) = spawner().spawn(&font::ROLE).unwrap();
    let (_forger, link) = forger::<fonts::Client>("Find");
    font.admit(link).unwrap();
    log.expect(&["WARN ipc_core", "dropped a client", "`Fonts` violated"]);
}

#[test]
fn gpu_logs_a_renderer_that_breaks_its_protocol_or_shows_an_empty_slot() {
    let log = Log::start();
    let (_child, gpu) = spawner().spawn(&gpu::ROLE).unwrap();
    let (_forger, link) = forger::<painting::Renderer>("Commit");
    let (_viewer, viewed) = ipc_core::link::<viewing::Broker>().unwrap();
    gpu.admit(link, viewed).unwrap();
    log.expect(&["WARN ipc_core", "dropped a client", "`Painting` violated"]);

    let (painter, link) = ipc_core::link::<painting::Renderer>().unwrap();
    let (_viewer, viewed) = ipc_core::link::<viewing::Broker>().unwrap();
    gpu.admit(link, viewed).unwrap();
    painter.open().unwrap().commit(vec![(0, Point::default())]).wait().unwrap_err();
    log.expect(&["WARN ipc_core", "dropped a client", "a commit names an empty slot"]);
}
