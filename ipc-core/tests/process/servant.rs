//! A role that behaves or misbehaves on request, and the ways to spawn it.

use std::thread;
use std::time::Duration;

use errand::server::InOpen;
use ipc_core::process::{Child, Exit, Outcome, Spawner};
use ipc_core::{Protocol, Role};

/// Bounds a wait that should end at once, so that a bug fails the test and does not hang it.
pub(crate) const GUARD: Duration = Duration::from_secs(30);

#[derive(Protocol)]
pub(crate) enum Errand {
    #[call(reply = u32)]
    Echo(u32),
    /// After its answer, the role never looks at its link again.
    #[call(reply = ())]
    Hang,
    #[call(reply = ())]
    Ignore,
    #[step]
    Fail(String),
    #[step]
    Panic(String),
}

pub(crate) static SERVANT: Role<errand::Server> = Role::new("servant", serve);

pub(crate) fn serve(mut link: errand::Server) -> Outcome {
    loop {
        match link.recv()? {
            InOpen::Echo(number, reply) => reply.send(number)?,
            InOpen::Hang(reply) => {
                reply.send(())?;
                loop {
                    thread::park();
                }
            }
            InOpen::Ignore(reply) => drop(reply),
            InOpen::Fail(reason) => return Err(reason.into()),
            InOpen::Panic(message) => panic!("{message}"),
        }
    }
}

/// One spawner that executes and one that forks.
#[cfg(feature = "multi-process")]
pub(crate) fn process_spawners() -> [Spawner; 2] {
    [Spawner::processes(), Spawner::processes().zygote(&[&SERVANT]).unwrap()]
}

/// Every kind of spawner that this build has.
pub(crate) fn spawners() -> Vec<Spawner> {
    #[cfg(feature = "multi-process")]
    let processes = process_spawners();
    #[cfg(not(feature = "multi-process"))]
    let processes = [];
    [Spawner::unsandboxed()].into_iter().chain(processes).collect()
}

/// A child that only a kill can end.
pub(crate) fn stubborn(spawner: &Spawner) -> (Child, errand::Client) {
    let (child, link) = spawner.spawn(&SERVANT).unwrap();
    link.hang().wait().unwrap();
    (child, link)
}

#[track_caller]
pub(crate) fn assert_serves(link: &errand::Client) {
    assert_eq!(link.echo(7).wait_timeout(GUARD).unwrap(), 7);
}

#[track_caller]
pub(crate) fn exit_of(child: &Child) -> Exit {
    child.wait_timeout(GUARD).expect("the child still runs")
}
