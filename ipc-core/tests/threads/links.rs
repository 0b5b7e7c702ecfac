//! Roles, and the ends of links that pass between them.

use std::thread;

use ipc_core::capability::SealedBytes;
use ipc_core::process::{Exit, Spawner};
use ipc_core::sandbox::Policy;
use ipc_core::{Error, LinkSet, Role, link, link_over};

use crate::{Arrived, GUARD, MOMENT, TRANSPORTS, assert_violation, double, offer, offers};

struct Doubler;

impl double::server::Handler for Doubler {
    fn number(&mut self, number: u32) -> u32 {
        number.checked_mul(2).expect("too large")
    }
}

static DOUBLER: Role<double::Server> =
    Role::new("doubler", |link: double::Server| Ok(link.serve(Doubler)?))
        .policy(|| Policy::baseline().threads().max_memory(1 << 20));

/// Serves each link that it is handed.
static AGENT: Role<offer::Server> = Role::new("agent", |mut link: offer::Server| {
    while let Arrived::Link(end) = link.recv()? {
        end.open()?.serve(Doubler)?;
    }
    Ok(())
});

#[test]
fn a_role_on_a_thread_serves_with_no_sandbox_and_says_so() {
    for transport in TRANSPORTS {
        let (child, doubler) = Spawner::unsandboxed().transport(transport).spawn(&DOUBLER).unwrap();
        assert_eq!(doubler.number(21).wait_timeout(GUARD).unwrap(), 42);
        assert_eq!(child.layers().to_string(), "no sandbox");
        assert_eq!(child.shutdown(GUARD), Exit::Success);
    }
}

#[test]
fn a_panic_or_a_kill_fails_calls_and_is_reported() {
    let (child, doubler) = Spawner::unsandboxed().spawn(&DOUBLER).unwrap();
    assert!(doubler.number(u32::MAX).wait().is_err());
    assert_eq!(child.wait_timeout(GUARD), Some(Exit::Panicked("too large".into())));

    let (child, doubler) = Spawner::unsandboxed().spawn(&DOUBLER).unwrap();
    child.kill();
    assert!(matches!(doubler.number(1).wait(), Err(Error::Closed)));
    assert_eq!(child.wait_timeout(GUARD), Some(Exit::Killed));
}

#[test]
fn a_delegated_end_brings_what_was_sent_before_it_moved() {
    for transport in TRANSPORTS {
        let (_child, agent) = Spawner::unsandboxed().transport(transport).spawn(&AGENT).unwrap();
        let (client, server) = link_over::<double::Client>(transport).unwrap();
        let client = client.open().unwrap();
        let early = client.number(4);
        agent.link(server).unwrap();
        assert_eq!(early.wait_timeout(GUARD).unwrap(), 8);
    }
}

#[test]
fn an_end_in_a_message_that_nobody_reads_is_closed() {
    for transport in TRANSPORTS {
        let (sender, unread) = link_over::<offer::Client>(transport).unwrap();
        let (client, server) = link::<double::Client>().unwrap();
        let (sender, client) = (sender.open().unwrap(), client.open().unwrap());
        sender.link(server).unwrap();
        let call = client.number(1);
        drop(unread);
        assert!(matches!(call.wait_timeout(GUARD).map_err(Error::from), Err(Error::Closed)));
    }
}

#[test]
fn another_capability_cannot_pass_for_an_end() {
    assert_violation(offer("Link", (std::io::pipe().unwrap().0, false)), "expected");
}

#[test]
fn a_flood_of_capabilities_reaches_a_set_in_order() {
    const COUNT: u32 = 1000;
    for transport in TRANSPORTS {
        let (client, mut server) = offers(transport);
        let mut set = LinkSet::new().unwrap();
        set.insert((), &server).unwrap();
        assert_eq!(set.wait_timeout(MOMENT).unwrap(), None);
        let client = thread::spawn(move || {
            (0..COUNT).try_for_each(|number| client.bytes(SealedBytes::new(&number.to_le_bytes())))
        });
        for number in 0..COUNT {
            set.wait_timeout(GUARD).unwrap().expect("it hangs");
            let Ok(Some(Arrived::Bytes(bytes))) = server.try_recv() else { panic!("no bytes") };
            assert_eq!(*bytes.map().unwrap(), number.to_le_bytes());
        }
        client.join().unwrap().unwrap();
    }
}
