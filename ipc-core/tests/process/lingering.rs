//! A child that sends its own end of a link away.

use std::os::fd::AsFd;

use ipc_core::Role;
use ipc_core::process::Exit;
use ipc_core::sandbox::{Policy, Syscall};
use ipc_core::testing::Forgery;

use crate::servant::{Errand, GUARD, errand};

/// Leaves its own end of the link in an unfinished answer, so its death closes nothing.
pub(crate) static LINGERER: Role<errand::Server> =
    Role::new("lingerer", |mut link: errand::Server| {
        let _call = link.recv()?;
        let own_end = link.as_fd().try_clone_to_owned()?;
        Forgery::<Errand>::answer("Echo", 1).descriptor(own_end).claim_length(4).send(&link)?;
        std::process::exit(3)
    })
    .policy(|| Policy::baseline().allow(Syscall::fcntl));

#[test]
fn a_child_cannot_keep_its_link_open_past_its_death() {
    let (child, link) = LINGERER.spawn().unwrap();
    let failure = child.explain(link.echo(1).wait_timeout(GUARD).unwrap_err());
    assert_eq!(failure.exit(), Some(&Exit::Code(3)), "{failure}");
}
