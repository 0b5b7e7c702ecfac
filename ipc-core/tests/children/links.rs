//! Links that are sent to a child, made by one, or joined between two.

use ipc_core::capability::SealedBytes;
use ipc_core::process::Spawner;
use ipc_core::{Endpoint, LinkSet, Protocol, Role, Unconnected, link};

use crate::{GUARD, pattern};

#[derive(Protocol)]
enum Measure {
    #[call(reply = usize)]
    Sealed(SealedBytes),
    #[call(reply = usize)]
    Plain(Vec<u8>),
}

struct Ruler;

impl measure::server::Handler for Ruler {
    fn sealed(&mut self, bytes: SealedBytes) -> usize {
        self.plain(bytes.map().unwrap().to_vec())
    }

    fn plain(&mut self, bytes: Vec<u8>) -> usize {
        assert!(bytes == pattern(bytes.len()));
        bytes.len()
    }
}

#[derive(Protocol)]
enum Agency {
    /// The child sends this many bytes down the link, sealed and plain.
    #[call(reply = (usize, usize))]
    Measure(Unconnected<measure::Client>, usize),
    /// It makes a link, and serves that until it closes.
    #[call(reply = Unconnected<measure::Client>)]
    Offer,
    /// It keeps the end, and never reads from it.
    #[call(reply = ())]
    Keep(Unconnected<measure::Server>),
}

static RULER: Role<measure::Server> = Role::new("ruler", |link| Ok(link.serve(Ruler)?));

static AGENT: Role<agency::Server> = Role::new("agent", |mut parent: agency::Server| {
    use agency::server::InOpen;
    let mut kept = Vec::new();
    loop {
        match parent.recv()? {
            InOpen::Measure(end, length, reply) => {
                let (ruler, bytes) = (end.open()?, pattern(length));
                reply.send((
                    ruler.sealed(SealedBytes::new(&bytes)).wait()?,
                    ruler.plain(bytes).wait()?,
                ))?;
            }
            InOpen::Offer(reply) => {
                let (theirs, ours) = link::<measure::Client>()?;
                reply.send(theirs)?;
                ours.open()?.serve(Ruler)?;
            }
            InOpen::Keep(end, reply) => {
                kept.push(end);
                reply.send(())?;
            }
        }
    }
});
ipc_core::register!(RULER, AGENT);

/// More than any link holds at once.
const LARGE: usize = 3 << 20;

#[test]
fn two_children_pass_bytes_and_handles_over_a_link_of_their_parents_making() {
    let (client, server) = link::<measure::Client>().unwrap();
    let _ruler = Spawner::default().spawn_on(&RULER, server).unwrap();
    let (_agent, agent) = AGENT.spawn().unwrap();
    assert_eq!(agent.measure(client, LARGE).wait_timeout(GUARD).unwrap(), (LARGE, LARGE));
}

#[test]
fn a_link_that_one_child_makes_serves_another() {
    let [(_one, maker), (_other, user)] = [(); 2].map(|()| AGENT.spawn().unwrap());
    for length in [1, LARGE] {
        let end = maker.offer().wait_timeout(GUARD).unwrap();
        assert_eq!(user.measure(end, length).wait_timeout(GUARD).unwrap(), (length, length));
    }
}

#[test]
fn a_full_link_holds_up_no_other_link_to_the_same_child() {
    let (_child, agent) = AGENT.spawn().unwrap();
    let (client, server) = link::<measure::Client>().unwrap();
    let full = client.open().unwrap();
    full.set_nonblocking(true);
    agent.keep(server).wait_timeout(GUARD).unwrap();
    let _unread = full.plain(pattern(LARGE));
    let ruler = agent.offer().wait_timeout(GUARD).unwrap().open().unwrap();
    assert_eq!(ruler.plain(pattern(LARGE)).wait_timeout(GUARD).unwrap(), LARGE);
}

#[test]
fn thousands_of_links_and_handles_can_cross_one_after_another() {
    let (_child, agent) = AGENT.spawn().unwrap();
    for length in 0..1500 {
        let ruler = agent.offer().wait_timeout(GUARD).unwrap().open().unwrap();
        assert_eq!(
            ruler.sealed(SealedBytes::new(&pattern(length))).wait_timeout(GUARD).unwrap(),
            length
        );
    }
}

#[test]
fn a_set_reports_each_childs_answer_and_exit() {
    let mut set = LinkSet::new().unwrap();
    let children = [0, 1, 2].map(|index| {
        let (child, ruler) = RULER.spawn().unwrap();
        set.insert(None, &ruler).unwrap();
        let call = ruler.plain(pattern(LARGE + index));
        set.watch(Some(index), &call);
        (child, ruler, call)
    });
    let mut answered = [(); 3].map(|()| set.wait_timeout(GUARD).unwrap().unwrap().unwrap());
    answered.sort();
    assert_eq!(answered, [0, 1, 2]);
    let (child, ..) = &children[0];
    set.watch(Some(9), child);
    child.kill();
    while set.wait_timeout(GUARD).unwrap().unwrap() != Some(9) {}
    for (index, (_child, _ruler, call)) in children.into_iter().enumerate() {
        assert_eq!(call.wait().unwrap(), LARGE + index);
    }
}
