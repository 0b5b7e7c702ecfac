//! The stand-in renderer. A document named `rogue.ACT.WORD..` has it play that act.
//!
//! An act asserts what it sees from inside, and a panic reaches the test as the tab's crash.

use std::thread;
use std::time::Duration;

use contracts::rendering::renderer::{InBlank, Showing};
use contracts::{
    Body, Family, FontStyle, Generic, LoadError, Loaded, Point, Refusal, Subrequest, granting,
    loading, rendering,
};
use engine::url::Url;
use ipc_core::capability::{Tile, TileMut, TileSize};
use ipc_core::process::Outcome;
use ipc_core::{Endpoint, Error, Pending, Role, Start, Unconnected};

use crate::support::{GUARD, eventually};
use crate::{decoders, exhaustion, greed, lies, memory, printing, theft};

pub(crate) static ROLE: Role<rendering::Renderer> =
    Role::new("renderer", run).warm_up(renderer::warm_up);

/// How an act that the engine survives without ending its tab ends that itself.
pub(crate) const DONE: &str = "the act is over";

/// How the broker ends a tab that has used up its links.
pub(crate) const OUT_OF_LINKS: &str = "too many requests for links of one kind";

pub(crate) const CORNER: Point = Point { x: 0, y: 0 };

pub(crate) struct Rogue {
    pub url: Url,
    pub broker: Showing,
    pub grants: granting::Renderer,
}

fn run(broker: rendering::Renderer) -> Outcome {
    let InBlank::Load { document, grants, next: broker } = broker.recv()?;
    let Some((_, words)) = document.url.path().split_once("/rogue.") else {
        return renderer::serve(InBlank::Load { document, grants, next: broker });
    };
    let rogue = Rogue { url: document.url.clone(), broker, grants: grants.open()? };
    match Vec::from_iter(words.split('.'))[..] {
        ["behave"] => rogue.use_every_service(),
        ["illegal", state, message] => lies::say_out_of_turn(&rogue, state, message),
        ["lie", protocol, lie] => lies::lie_to_the_broker(&rogue, protocol, lie.parse()?),
        ["lies", protocol] => lies::lie_to_a_service(&rogue, protocol),
        ["paint-nothing"] => lies::paint_with_no_scene(&rogue),
        ["print", sheets] => printing::print(&rogue, sheets.parse()?),
        ["paint"] => printing::paint(&rogue),
        ["late-script"] => rogue.run_a_script_late()?,
        ["hoard-decoders"] => decoders::hoard(&rogue),
        ["tiles"] => memory::put_bad_tiles(&rogue),
        ["flood"] => greed::flood(&rogue),
        ["chatter"] => greed::chatter(&rogue),
        ["deaf"] => greed::ask_and_never_read(&rogue),
        ["unread"] => greed::leave_descriptors_unread(&rogue),
        ["download"] => greed::download_without_end(&rogue),
        ["ask-later"] => exhaustion::ask_for_a_link_later(&rogue),
        ["steal", port] => theft::try_another_origin(&rogue, port.parse()?),
        ["escape"] => theft::try_to_leave_the_directory(&rogue),
        _ => panic!("no act {words}"),
    }
    Ok(rogue.broker.failed(Refusal::Document(DONE.into())).map(drop)?)
}

impl Rogue {
    /// Stores a secret, and so starts every service.
    fn use_every_service(&self) {
        answer(open(self.grants.storage()).set("secret".into(), "1".into())).unwrap();
        answer(open(self.grants.cookies()).write("/".into(), b"secret=1".to_vec()));
        answer(open(self.grants.fonts()).find(SERIF, FontStyle::default()));
        body(answer(self.load(&open(self.grants.loader()), self.url.path())).unwrap());
        let scene = open(self.grants.compositor());
        scene.put(0, dot()).unwrap();
        answer(scene.commit(vec![(0, CORNER)]));
    }

    /// Works for longer than the deadline that it then gives, and waits while the broker looks.
    fn run_a_script_late(&self) -> Outcome {
        let deadline = Duration::from_millis(200);
        while cpu_time::ProcessTime::now().as_duration() < 2 * deadline {}
        self.broker.script_deadline(Some(deadline))?;
        thread::sleep(2 * deadline);
        Ok(self.broker.script_deadline(None)?)
    }

    pub(crate) fn request(&self, path: &str) -> Subrequest {
        Subrequest::embed(self.url.join(path).unwrap())
    }

    pub(crate) fn load(
        &self,
        loader: &loading::Client,
        path: &str,
    ) -> Pending<Result<Loaded, LoadError>> {
        loader.load(self.request(path))
    }
}

pub(crate) const SERIF: Family = Family::Generic(Generic::Serif);

#[track_caller]
pub(crate) fn answer<T>(call: Pending<T>) -> T {
    call.wait_timeout(GUARD).unwrap()
}

#[track_caller]
pub(crate) fn open<E: Start>(grant: Pending<Unconnected<E>>) -> E {
    answer(grant).open().unwrap()
}

pub(crate) fn body(loaded: Loaded) -> Body {
    match loaded {
        Loaded::Readable(response) => response.body,
        Loaded::Opaque(opaque) => opaque.body,
        Loaded::Redirect => panic!("a redirect has no body"),
    }
}

pub(crate) fn dot() -> Tile {
    TileMut::new(TileSize::new(1, 1).unwrap()).seal().unwrap()
}

#[track_caller]
pub(crate) fn assert_cut_off(link: &impl Endpoint, case: &str) {
    let error = eventually(&format!("the link closes for {case}"), || link.check_open().err());
    assert!(matches!(error, Error::Closed), "{case}: {error}");
}

/// Reads nothing more, and waits to be killed.
pub(crate) fn freeze() -> ! {
    loop {
        thread::sleep(Duration::from_secs(1));
    }
}
