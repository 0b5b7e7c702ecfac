//! Landlock rulesets. An older kernel enforces the rights that it knows.

use std::io;
use std::os::fd::{BorrowedFd, OwnedFd};
use std::path::Path;

use landlock::{
    ABI, Access as _, AccessFs, AccessNet, BitFlags, LandlockStatus, NetPort, PathBeneath, Ruleset,
    RulesetAttr, RulesetCreated, RulesetCreatedAttr, RulesetStatus, Scope,
};
use nix::fcntl::{FcntlArg, OFlag, fcntl, open};
use nix::libc;
use nix::sys::stat::{Mode, fstat};

use super::file_calls::ACCESS_MODE;
use super::loopback::Server;
use super::plan::{Access, Files, Footing, Plan};
use super::view::{Node, View, holds_services};
use crate::sandbox::policy::Grant;

/// The newest Landlock ABI whose rights these rules have been written for.
const KNOWN: ABI = ABI::V9;

/// The inner error is why the layer is missing. The outer one is a fault in the policy.
type Outcome = io::Result<Result<(), &'static str>>;

/// A child with an empty view gets a ruleset with no rules, which denies everything.
///
/// It may also open its `streams` again, as `/dev/stdin` and its like, with the access that they
/// have, and connect to the relays of its `servers`.
pub(super) fn restrict_child(
    plan: &Plan,
    view: &View,
    footing: Footing,
    streams: &[BorrowedFd<'_>],
    servers: &[Server],
) -> Outcome {
    let ruleset = Ruleset::default()
        .handle_access(AccessFs::from_all(KNOWN))
        .and_then(|ruleset| ruleset.scope(Scope::from_all(KNOWN)));
    let has_network = plan.policy.has(Grant::Network);
    let mut ports = AccessNet::from_all(KNOWN);
    ports.set(AccessNet::ConnectTcp, !has_network);
    let has_loopback =
        plan.is_program() && plan.is_tolerant() && footing.has_own_network && !has_network;
    let ruleset =
        if has_loopback { ruleset } else { ruleset.and_then(|it| it.handle_access(ports)) };

    // A path of the view that has been removed since needs no rule.
    let rules = path_rules(plan, view, footing.files).into_iter().map(open_rule);
    let rules =
        rules.filter(|rule| !rule.as_ref().is_err_and(|it| it.kind() == io::ErrorKind::NotFound));
    let mut ruleset = create(ruleset.map_err(io::Error::other)?, rules)?;
    for server in servers.iter().filter(|_| !has_loopback) {
        let rule = NetPort::new(server.port, AccessNet::ConnectTcp);
        ruleset = ruleset.add_rule(rule).map_err(io::Error::other)?;
    }
    allow_streams(&mut ruleset, streams, AccessFs::from_all(KNOWN));
    restrict(ruleset)
}

fn path_rules<'a>(
    plan: &Plan,
    view: &'a View,
    files: Files,
) -> Vec<(&'a Path, BitFlags<AccessFs>)> {
    let is_ioctl = |grant: &Grant| matches!(grant, Grant::AnyIoctl | Grant::Ioctl(_));
    let mut read = AccessFs::ReadFile | AccessFs::ReadDir;
    read.set(AccessFs::IoctlDev, plan.policy.grants.iter().any(is_ioctl));
    // A program could map any file that it may read as code anyway.
    read.set(AccessFs::Execute, plan.is_program());

    // Where all that is mounted may be read, one rule on the root does for most.
    let is_mounted = files == Files::Mounted;
    let is_all_readable = is_mounted && plan.policy.listed().next().is_none();
    let on_the_root = if is_all_readable { read } else { AccessFs::ReadDir.into() };
    let rule = |(path, node): (&'a Path, &Node)| {
        let rights = match node {
            Node::Passage { .. } if is_mounted && path.parent().is_none() => on_the_root,
            Node::Host { access: Access::Write, .. } if holds_services(path) => read | writes(),
            Node::Host { access: Access::Write, .. } => read | writes() | AccessFs::ResolveUnix,
            Node::Scratch(_) if is_mounted => read | writes() | AccessFs::ResolveUnix,
            Node::Host { access: Access::Use, .. } => {
                read | AccessFs::WriteFile | AccessFs::Truncate
            }
            Node::Host { access: Access::List, is_directory: true } => AccessFs::ReadDir.into(),
            _ if is_all_readable => return None,
            Node::Process if is_mounted => return Some((path.parent()?, read)),
            Node::Host { access: Access::Read, .. } | Node::Process => read,
            Node::Text(_) if is_mounted => read,
            _ => return None,
        };
        Some((path, rights))
    };
    view.nodes().filter(|_| files != Files::None).filter_map(rule).collect()
}

fn allow_streams(
    ruleset: &mut RulesetCreated,
    streams: &[BorrowedFd<'_>],
    handled: BitFlags<AccessFs>,
) {
    for &stream in streams {
        let write = AccessFs::WriteFile | AccessFs::Truncate;
        let flags = fcntl(stream, FcntlArg::F_GETFL).map(|it| it & (ACCESS_MODE | libc::O_PATH));
        let rights = match flags {
            Ok(libc::O_RDONLY) => AccessFs::ReadFile.into(),
            Ok(libc::O_WRONLY) => write,
            Ok(libc::O_RDWR) => write | AccessFs::ReadFile,
            _ => continue,
        };
        let is_directory =
            fstat(stream).is_ok_and(|status| status.st_mode & libc::S_IFMT == libc::S_IFDIR);
        if !is_directory && rights.intersects(handled) {
            // It fails for a pipe or a memfd, which Landlock does not govern.
            let _ = ruleset.add_rule(PathBeneath::new(stream, rights & handled));
        }
    }
}

/// Allows writes only beneath `writable`. Reading is not restricted.
pub(crate) fn restrict_writes<'a>(writable: impl Iterator<Item = &'a Path>) -> Outcome {
    restrict(for_writes(writable, &[])?)
}

/// The ruleset of [`restrict_writes`], for a child to apply.
pub(super) fn for_writes<'a>(
    writable: impl Iterator<Item = &'a Path>,
    streams: &[BorrowedFd<'_>],
) -> io::Result<RulesetCreated> {
    let ruleset = Ruleset::default().handle_access(AccessFs::from_write(ABI::V3));
    let mut ruleset =
        create(ruleset.map_err(io::Error::other)?, writable.map(|it| open_rule((it, writes()))))?;
    allow_streams(&mut ruleset, streams, writes());
    Ok(ruleset)
}

/// Every change, but for making a device.
fn writes() -> BitFlags<AccessFs> {
    AccessFs::from_write(ABI::V3) & !(AccessFs::MakeChar | AccessFs::MakeBlock)
}

fn open_rule((path, access): (&Path, BitFlags<AccessFs>)) -> io::Result<PathBeneath<OwnedFd>> {
    let beneath = open(path, OFlag::O_PATH | OFlag::O_CLOEXEC, Mode::empty());
    Ok(PathBeneath::new(beneath.map_err(|errno| super::cannot_open(path, errno.into()))?, access))
}

fn create(
    ruleset: Ruleset,
    rules: impl Iterator<Item = io::Result<PathBeneath<OwnedFd>>>,
) -> io::Result<RulesetCreated> {
    let mut ruleset = ruleset.create().map_err(io::Error::other)?;
    for rule in rules {
        // For a file, the crate leaves out the rights that only a directory can have.
        ruleset = ruleset.add_rule(rule?).map_err(io::Error::other)?;
    }
    Ok(ruleset)
}

fn restrict(ruleset: RulesetCreated) -> Outcome {
    let status = ruleset.restrict_self().map_err(io::Error::other)?;
    Ok(match (status.ruleset, status.landlock) {
        (RulesetStatus::FullyEnforced | RulesetStatus::PartiallyEnforced, _) => Ok(()),
        (_, LandlockStatus::NotEnabled) => {
            Err("the kernel has it turned off; add `landlock` to its `lsm=` parameter")
        }
        _ => Err(
            "the kernel lacks it (it came in Linux 5.13), or a container's seccomp profile hides it",
        ),
    })
}
