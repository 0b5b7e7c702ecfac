//! SIGKILL for each role and for the broker, at seeded moments.

use std::thread;
use std::time::Duration;

use fastrand::Rng;
use nix::sys::signal::{self, Signal};
use nix::unistd::Pid;

use crate::ledger::*;
use crate::support::*;

/// Steps that no test waits out.
const ENDLESS: u32 = 1_000_000;

/// The pause picks the moment, and nothing waits on it.
fn pause(random: &mut Rng, most: u64) {
    thread::sleep(Duration::from_micros(random.u64(..most * 1000)));
}

#[test]
fn killing_any_role_in_mid_work_loses_nothing_that_was_acknowledged() {
    let (mut ledger, profile) = (Ledger::new(), tempfile::tempdir().unwrap());
    for seed in 0..2 {
        let (mut random, browser) = (Rng::with_seed(seed), browser_on(profile.path()));
        let mut roles = ["net", "vault", "storage", "font", "gpu", "zygote", "renderer", "decoder"];
        let mut seen = Vec::new();
        random.shuffle(&mut roles);
        for role in roles {
            let tab = browser.engine.open_tab(kept());
            tab.navigate(ledger.counter(ENDLESS));
            ledger.await_steps(random.usize(1..4));
            pause(&mut random, 10);
            let victim = eventually(role, || process_id(&browser.engine, role));
            seen.extend(browser.engine.processes().iter().filter_map(|process| process.id));
            // A decoder may have ended by itself.
            let _ = signal::kill(Pid::from_raw(victim.cast_signed()), Signal::SIGKILL);
            eventually("it has died", || (!is_alive(victim)).then_some(()));
            if role != "renderer" {
                ledger.await_steps(2);
            }
            tab.close();
            ledger.assert_kept(&browser);
        }
        browser.engine.shut_down();
        assert_eq!(seen.iter().find(|&&id| is_alive(id)), None, "seed {seed}");
    }
    ledger.assert_kept_in(profile.path());
}

#[test]
fn killing_the_broker_leaves_no_process_and_no_file_and_loses_nothing() {
    let (mut ledger, mut random) = (Ledger::new(), Rng::with_seed(0));
    let directory = tempfile::tempdir().unwrap();
    let profile = directory.path().join("profile");
    for round in 0..8 {
        let mut broker = ledger.command("", &profile, ENDLESS).spawn().unwrap();
        // The first rounds strike while the services start and the profile is being made.
        if round < 4 {
            eventually("it has children", || children(broker.id()).get(round).copied());
        } else {
            ledger.await_steps(random.usize(1..8));
        }
        pause(&mut random, 20);
        send_signal(broker.id(), Signal::SIGSTOP);
        let orphans = children(broker.id());
        broker.kill().unwrap();
        broker.wait().unwrap();
        assert!(!orphans.is_empty());
        eventually("its children have died", || {
            (!orphans.iter().any(|&id| is_alive(id))).then_some(())
        });
        if round >= 4 {
            ledger.assert_kept_in(&profile);
        }
        assert_eq!(names_in(directory.path()), ["profile"], "round {round}");
    }
}
