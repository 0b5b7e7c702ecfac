//! One role that runs whichever function it is sent, so that a test can state its act in place.

use std::fs::File;
use std::os::fd::{BorrowedFd, RawFd};
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{mem, ptr};

use ipc_core::capability::ReadWriteFile;
use ipc_core::process::{Child, Exit, Outcome, Spawner};
use ipc_core::sandbox::{Policy, Syscall};
use ipc_core::{Message, Protocol, Role};
use nix::libc;

/// Far longer than anything here takes, so that a hang fails the test.
pub(crate) const GUARD: Duration = Duration::from_secs(60);

/// The call with which the C library opens a path.
#[cfg(all(target_arch = "x86_64", target_env = "musl"))]
pub(crate) const OPEN: Syscall = Syscall::open;
#[cfg(not(all(target_arch = "x86_64", target_env = "musl")))]
pub(crate) const OPEN: Syscall = Syscall::openat;

pub(crate) type Act = fn(Props) -> Outcome;

/// What an act is given, since it can capture nothing.
#[derive(Default, Message)]
pub(crate) struct Props {
    pub text: String,
    pub files: Vec<ReadWriteFile>,
}

impl Props {
    pub(crate) fn text(text: impl ToString) -> Self {
        Self { text: text.to_string(), ..Self::default() }
    }

    pub(crate) fn at(path: &Path) -> Self {
        Self::text(path.display())
    }

    pub(crate) fn empty_files(count: usize) -> Self {
        let file = |_| tempfile::tempfile().unwrap().try_into().unwrap();
        Self { files: (0..count).map(file).collect(), ..Self::default() }
    }

    pub(crate) fn path(&self) -> PathBuf {
        self.text.clone().into()
    }

    pub(crate) fn take_file(&mut self) -> File {
        self.files.pop().unwrap().into()
    }
}

#[derive(Protocol)]
pub(crate) enum Stage {
    #[step]
    Perform(usize, Props),
}

pub(crate) static ACTOR: Role<stage::Server> = Role::new("actor", perform);

pub(crate) fn perform(mut link: stage::Server) -> Outcome {
    // As text, because a closed link would count as success.
    let stage::server::InOpen::Perform(act, props) =
        link.recv().map_err(|error| error.to_string())?;
    // SAFETY: the parent is this same executable, and sent the offset of an `Act`.
    let act = unsafe { mem::transmute::<*const (), Act>(function_at(act)) };
    act(props)
}

/// Names a function in a way that holds in every process of this executable.
pub(crate) fn offset_of(function: *const ()) -> usize {
    function.expose_provenance().wrapping_sub(ptr::from_ref(&ACTOR).addr())
}

pub(crate) fn function_at(offset: usize) -> *const () {
    ptr::with_exposed_provenance(offset.wrapping_add(ptr::from_ref(&ACTOR).addr()))
}

pub(crate) fn executed(policy: Policy) -> Spawner {
    Spawner::processes().policy(policy)
}

pub(crate) fn executed_and_forked(policy: Policy) -> [Spawner; 2] {
    [executed(policy.clone()), executed(policy).zygote(&[&ACTOR]).unwrap()]
}

pub(crate) fn start(
    spawner: &Spawner,
    role: &Role<stage::Server>,
    props: Props,
    act: Act,
) -> Child {
    let (child, link) = spawner.spawn(role).unwrap();
    link.perform(offset_of(act as *const ()), props).unwrap();
    child
}

pub(crate) fn finish(child: &Child) -> Exit {
    child.wait_timeout(GUARD).expect("the child hangs")
}

pub(crate) fn run_with(spawner: &Spawner, props: Props, act: Act) -> Exit {
    finish(&start(spawner, &ACTOR, props, act))
}

pub(crate) fn run(spawner: &Spawner, act: Act) -> Exit {
    run_with(spawner, Props::default(), act)
}

/// Checks how `act` ends under `policy`, both executed and forked.
#[track_caller]
pub(crate) fn assert_ends(policy: Policy, expected: Exit, act: Act) {
    let exits = executed_and_forked(policy).map(|spawner| run(&spawner, act));
    assert_eq!(exits, [expected.clone(), expected]);
}

pub(crate) fn blocked(call: Syscall) -> Exit {
    Exit::Blocked(Some(call))
}

/// The calling actor's descriptors.
pub(crate) fn held_descriptors() -> impl Iterator<Item = BorrowedFd<'static>> {
    /// The default policy's limit.
    const MAX_DESCRIPTORS: RawFd = 1024;
    // SAFETY: the query takes no pointer, and an actor closes none of them while its act runs.
    (0..MAX_DESCRIPTORS).filter_map(|number| unsafe {
        (libc::fcntl(number, libc::F_GETFD) >= 0).then(|| BorrowedFd::borrow_raw(number))
    })
}
