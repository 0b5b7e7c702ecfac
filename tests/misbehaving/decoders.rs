//! The stand-in decoder, which an image of the text `rogue.ACT.WORD..` has play that act, and the
//! bounds on decoders.

use std::time::Duration;

use contracts::decoding::decoder::InIdle;
use contracts::{Decoding, Encoded, Image, Report, Size, decoding};
use engine::Rendered;
use ipc_core::Role;
use ipc_core::capability::SealedBytes;
use ipc_core::process::Outcome;
use ipc_core::testing::{Forgery, illegal_pairs};

use crate::lies::{Lie, count_at, of};
use crate::rogue::*;
use crate::stage::Stage;
use crate::support::*;

pub(crate) static ROLE: Role<decoding::Decoder> = Role::new("decoder", run);

const DECODING: &[&str] = &["Idle", "Working"];

fn run(broker: decoding::Decoder) -> Outcome {
    let InIdle::Decode(Encoded { bytes, drawing }, broker) = broker.recv()?;
    let bytes = bytes.map()?;
    let image = |natural, size, pixels: &[u8]| Image {
        natural,
        size,
        pixels: SealedBytes::new(pixels),
        svg: None,
        display_list: None,
    };
    match Vec::from_iter(str::from_utf8(&bytes)?.split('.'))[..] {
        ["rogue", "illegal", state, message] => {
            let count = count_at(DECODING, state).unwrap();
            Forgery::<Decoding>::named(message).claim_count(count).send(&broker)?;
        }
        ["rogue", "lie", lie] => {
            let honest = of(Decoding::Broken("honestly".into()));
            Lie::ALL[lie.parse::<usize>()?].tell(&broker, "Broken", honest);
        }
        ["rogue", "short"] => drop(broker.decoded(image((9, 9), Size::new(9, 9)?, &[0; 4]))?),
        ["rogue", "empty"] => drop(broker.decoded(image((0, 0), Size::new(1, 1)?, &[0; 4]))?),
        ["rogue", "crash"] => std::process::abort(),
        ["rogue", "freeze"] => {}
        ["rogue", "spin"] => loop {
            std::hint::spin_loop();
        },
        ["rogue", "swell"] => drop(std::hint::black_box(vec![0u8; 3 << 30])),
        _ => {
            let bitmap = decoder::decode(&bytes, drawing)?;
            return Ok(broker
                .decoded(image(bitmap.natural, bitmap.size, &bitmap.pixels))
                .map(drop)?);
        }
    }
    // It is the broker's to end, with the page if not before.
    freeze()
}

/// Renders a page that has an image for each act, and then `more`.
fn render(stage: &Stage, acts: &[&str], more: &str) -> Rendered {
    let images = acts.iter().map(|act| {
        let url = stage.serve(&format!("/{act}"), Reply::ok(format!("rogue.{act}")));
        format!("<img src={url} width=1 height=1>")
    });
    let page = Reply::ok(html("red", &(String::from_iter(images) + more)));
    let url = stage.serve("/", page.with("content-type", "text/html"));
    stage.browser.engine.render(url, small()).wait().unwrap()
}

#[track_caller]
fn why_broken(rendered: &Rendered, act: &str) -> String {
    let reason = rendered.reports.iter().find_map(|report| match report {
        Report::BrokenImage(url, reason) if url.as_raw().ends_with(act) => Some(reason.to_string()),
        _ => None,
    });
    reason.unwrap_or_else(|| panic!("{act} is not broken: {:?}", rendered.reports))
}

#[test]
fn whatever_a_decoder_does_costs_one_image() {
    // Those that have misbehaved keep their places until their time is up.
    let mut stage = Stage::with(|config| config.bounds.decoders = 64);
    let illegal = illegal_pairs::<decoding::Decoder>().filter(|pair| pair.0 != "End");
    // These are empty, so one that got past the check of its state would be "a malformed" one.
    let mut cases = Vec::from_iter(illegal.map(|(state, message)| {
        (format!("illegal.{state}.{message}"), format!("Decoder sent `{message}`"))
    }));
    cases.extend(
        (0..Lie::ALL.len()).map(|lie| (format!("lie.{lie}"), "`Decoding` violated".into())),
    );
    let others = [
        ("short", "do not match"),
        ("empty", "do not match"),
        ("crash", "crashed"),
        ("swell", "limit of 2048 MiB"),
    ];
    cases.extend(others.map(|(act, reason)| (act.into(), reason.into())));

    let lime = "<svg xmlns='http://www.w3.org/2000/svg' width='2' height='2'>
        <rect width='2' height='2' fill='lime'/></svg>";
    stage.serve("/lime", Reply::ok(lime).with("content-type", "image/svg+xml"));
    let honest = "<img src=lime style=position:fixed;left:0;top:0;width:300px;height:300px>";
    let rendered = render(&stage, &Vec::from_iter(cases.iter().map(|case| &*case.0)), honest);
    cases.iter().for_each(|(act, reason)| assert_says(why_broken(&rendered, act), reason));
    assert!(why_broken(&rendered, "swell").ends_with("MiB of memory"));
    assert_eq!(colour(&rendered.picture), LIME);
    drop(rendered);
    stage.assert_unharmed();
}

#[test]
fn a_decoder_is_killed_when_its_time_is_up() {
    let mut stage = Stage::with(|config| {
        (config.bounds.decode_time, config.bounds.hang) = (BRIEFLY, Duration::from_secs(3));
    });
    let rendered = render(&stage, &["spin", "freeze"], "");
    assert_says(why_broken(&rendered, "spin"), "after 300ms of processor time");
    // Waiting uses up none of its time.
    assert_says(why_broken(&rendered, "freeze"), "hung for 3s");
    assert_eq!(rendered.page.progress, engine::Progress::Settled);
    stage.assert_unharmed();
}

pub(crate) fn encoded(text: &str) -> Encoded {
    Encoded { bytes: SealedBytes::new(text.as_bytes()), drawing: Default::default() }
}

pub(crate) fn hoard(rogue: &Rogue) {
    let mut held = Vec::from_iter((0..3).map(|_| rogue.grants.decode(encoded("rogue.freeze"))));
    let Err(ipc_core::TryError::Again(fourth, _)) =
        rogue.grants.decode(encoded("rogue.short")).wait_timeout(BRIEFLY)
    else {
        panic!("it has four")
    };
    held.pop();
    answer(fourth).unwrap();
}

#[test]
fn a_tab_has_only_so_many_decoders_at_once_and_they_end_with_it() {
    let mut stage = Stage::with(|config| {
        (config.bounds.decoders, config.bounds.hang) = (3, Duration::from_secs(600));
    });
    stage.survives("hoard-decoders");
    stage.assert_unharmed();
}
