//! The stand-in net. Under the User-Agent `rogue` it opens no socket, and plays the act that each
//! request's path names.

use contracts::fetching::server::InOpen;
use contracts::net_control::net::{InIdle, InServing, Serving};
use contracts::{
    FetchError, Fetching, HttpVersion, NetBody, NetControl, Response, fetching, net_control,
};
use engine::{Event, Source, Tab, Zone};
use ipc_core::Role;
use ipc_core::process::Outcome;
use ipc_core::testing::{Forgery, illegal_pairs};

use crate::lies::{Lie, count_at};
use crate::stage::{Stage, turn};
use crate::support::*;

pub(crate) static ROLE: Role<net_control::Net> = Role::new("net", run);

const NET_STATES: &[&str] = &["Idle", "StartFromIdle", "Serving"];

/// The restarts that one engine allows in a minute.
const RESTARTS: usize = 5;

fn run(broker: net_control::Net) -> Outcome {
    let mut broker = match broker.recv()? {
        InIdle::Start { settings, next, .. } if settings.user_agent == "rogue" => next.started()?,
        start => return net::serve(start),
    };
    let mut kept = Vec::new();
    loop {
        match broker.recv()? {
            InServing::ServeFetches { link, .. } => kept.push(play(&broker, link.open()?)?),
            InServing::CloseZone(_, reply) => reply.send(())?,
            _ => {}
        }
    }
}

fn play(broker: &Serving, mut link: fetching::Server) -> ipc_core::Result<fetching::Server> {
    let (request, reply) = match link.recv()? {
        InOpen::Fetch(request, reply) => (request, reply),
        // A document must be a stream, so only a forgery can carry it in the message.
        InOpen::Navigate { request, reply: _unanswered, .. } => {
            let inline = Ok::<_, FetchError>(response(request, 200));
            Forgery::<Fetching>::answer("Navigate", 1).value(inline)?.send(&link)?;
            crate::rogue::freeze();
        }
    };
    let mut status = 200;
    match Vec::from_iter(request.url.path()[1..].split('.'))[..] {
        ["illegal", state, message] => {
            let count = count_at(NET_STATES, state).unwrap();
            Forgery::<NetControl>::named(message).claim_count(count).send(broker)?;
        }
        ["lie", lie] => {
            let honest = Forgery::<Fetching>::answer("Fetch", 1);
            let honest = honest.value(Err::<Response<NetBody>, _>(FetchError::ZoneClosed))?;
            Lie::ALL[lie.parse::<usize>().unwrap()].tell(&link, "Fetch", honest);
            crate::rogue::freeze();
        }
        ["status"] => status = 7,
        _ => {}
    }
    reply.send(Ok(response(request, status)))?;
    Ok(link)
}

fn response(request: contracts::Request, status: u16) -> Response<NetBody> {
    let (url, version, body) =
        (request.url, HttpVersion::Http11, NetBody::Inline(b"honest".into()));
    Response { url, method: request.method, version, status, headers: Default::default(), body }
}

struct Scene {
    bystander: Tab,
    browser: Browser,
    /// It only lends its address.
    server: Server,
}

impl Scene {
    fn set() -> Self {
        let mut browser = Browser::with(|config| config.net.user_agent = "rogue".into());
        let bystander = browser.open(Source::html(html("blue", "")));
        Self { bystander, browser, server: Server::start() }
    }

    /// Each has a zone, and so a link, of its own.
    fn fetch(&self, act: &str) -> Result<String, engine::Error> {
        let request = get_in(&Zone::throwaway(), &self.server.url(&format!("/{act}")));
        self.browser.engine.fetch(request).map(text)
    }

    #[track_caller]
    fn assert_replaced(&mut self, act: &str) {
        assert_eq!(self.fetch("behave").unwrap(), "honest", "{act}");
        let event = self.browser.next(None);
        assert!(matches!(event, Event::ServiceRestarted { role: "net", .. }), "{act}: {event:?}");
    }
}

#[test]
fn each_illegal_message_from_net_gets_it_replaced() {
    let _turn = turn();
    let pairs = Vec::from_iter(illegal_pairs::<net_control::Net>().filter(|pair| pair.0 != "End"));
    for pairs in pairs.chunks(RESTARTS) {
        let mut scene = Scene::set();
        for (state, message) in pairs {
            let act = format!("illegal.{state}.{message}");
            scene.fetch(&act).unwrap();
            scene.assert_replaced(&act);
        }
        assert_eq!(scene.browser.repaint(&scene.bystander, 50), BLUE);
    }
}

#[test]
fn each_lie_in_an_answer_fails_that_fetch_and_gets_net_replaced() {
    let _turn = turn();
    // An answer is legal in every state, so its count of state changes says nothing.
    let lies = (0..Lie::ALL.len()).filter(|&lie| !matches!(Lie::ALL[lie], Lie::StateCount));
    for lies in Vec::from_iter(lies).chunks(RESTARTS) {
        let mut scene = Scene::set();
        for lie in lies {
            let act = format!("lie.{lie}");
            assert_says(scene.fetch(&act).unwrap_err(), "`Fetching` violated");
            scene.assert_replaced(&act);
        }
        assert_eq!(scene.browser.repaint(&scene.bystander, 50), BLUE);
    }
}

#[test]
fn an_answer_that_cannot_be_right_is_an_error_and_the_tab_keeps_its_page() {
    let (_turn, mut scene) = (turn(), Scene::set());
    assert_says(scene.fetch("status").unwrap_err(), "an impossible status");
    scene.bystander.navigate(scene.server.url("/inline"));
    assert_says(scene.browser.failure(&scene.bystander), "`Fetching` violated");
    assert_eq!(scene.browser.repaint(&scene.bystander, 50), BLUE);
}

#[test]
fn replacing_the_zygote_or_any_service_leaves_the_broker_as_it_was() {
    let mut stage = Stage::set();
    for role in ["zygote", "net", "vault", "storage", "font", "gpu"].repeat(2) {
        kill(&stage.browser.engine, role);
        stage.survives("behave");
    }
    stage.assert_level();
}
