//! Makes a view the root of the calling process's mount namespace.
//!
//! The new root is the working directory while it is built, so a relative path here is inside it,
//! and an absolute one is still the host's.

use std::fs::{self, File, Permissions};
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;

use nix::errno::Errno;
use nix::fcntl::{AT_FDCWD, OFlag, OpenHow, ResolveFlag, openat2};
use nix::libc::{MOUNT_ATTR_NOSUID, MOUNT_ATTR_NOSYMFOLLOW, MOUNT_ATTR_RDONLY as READ_ONLY};
use nix::mount::{MntFlags, MsFlags, mount, umount2};
use nix::sys::stat::{Mode, SFlag, mknod, umask};
use nix::unistd::{Pid, chdir, chroot, mkdir, mkdtemp, pivot_root};

use super::plan::Access;
use super::view::{Node, OWN_PROCESS, SCRATCH_PARTS, SCRATCH_ROOT, View};
use crate::sys::namespace::{Change, attach_mounts, change_mounts, copy_mounts};

/// The files of a whole `/proc` that tell of the user or the host, whatever the PID namespace.
const MASKED_IN_PROC: [&str; 9] = [
    "cmdline",
    "keys",
    "key-users",
    "kpagecgroup",
    "kpagecount",
    "kpageflags",
    "sched_debug",
    "timer_list",
    "vmallocinfo",
];

/// The bytes of memory that an empty scratch file is taken to use.
pub(crate) const FILE_COST: u64 = 1024;

/// What a child gets as its `/proc`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Proc {
    /// Its own entry. Its links cannot be followed, so it cannot open what it holds again with more access.
    Role,
    /// Every process of its PID namespace, or where that cannot be mounted, the first one's entry.
    Program { has_own_processes: bool },
}

/// Builds the view for this process alone, and enters it. Returns the scratch space.
pub(super) fn enter(view: &View, pid: Pid, proc: Proc, memory: u64) -> io::Result<OwnedFd> {
    let scratch = with_exact_modes(|| {
        build_shared(view, pid, proc)?;
        build_own(view, Path::new("/proc"), proc, memory)
    })?;
    switch_root()?;
    settle(view);
    Ok(scratch)
}

/// Enters the part that all of a zygote's children share. The host's `/proc` waits where each of
/// them mounts its scratch space.
pub(super) fn enter_shared(view: &View, pid: Pid) -> io::Result<()> {
    with_exact_modes(|| build_shared(view, pid, Proc::Role))?;
    bind(&open("/proc".as_ref())?, inside(SCRATCH_ROOT), READ_ONLY)?;
    switch_root()
}

/// Completes that view for a fork. Returns the scratch space.
pub(super) fn complete(view: &View, memory: u64) -> io::Result<OwnedFd> {
    let scratch = with_exact_modes(|| build_own(view, SCRATCH_ROOT.as_ref(), Proc::Role, memory))?;
    settle(view);
    Ok(scratch)
}

/// Leaves a fork that has no view an empty root.
pub(super) fn leave_shared() -> io::Result<()> {
    Ok(chroot(OWN_PROCESS).and_then(|()| chdir("/"))?)
}

fn with_exact_modes<T>(build: impl FnOnce() -> io::Result<T>) -> io::Result<T> {
    let mask = umask(Mode::empty());
    let built = build();
    umask(mask);
    built
}

/// The directory may be one that this user cannot enter. The root is then the working directory.
fn settle(view: &View) {
    let _ = chdir(&*view.directory);
}

fn is_in_scratch(view: &View, path: &Path) -> bool {
    path.ancestors().skip(1).any(|above| matches!(view.at(above), Some(Node::Scratch(_))))
}

fn build_shared(view: &View, pid: Pid, proc: Proc) -> io::Result<()> {
    mount_memory(Path::new("/"), "mode=755")?;
    // A path that starts at the root stays beneath what is mounted over it, unless it goes up.
    chdir("/..")?;
    fs::create_dir(inside(SCRATCH_ROOT))?;
    let is_whole = proc == Proc::Program { has_own_processes: true } && mount_whole_proc(view)?;
    let is_replaced = |path: &Path| is_whole && path.starts_with("/proc");
    let nodes = view.nodes().filter(|(path, _)| !is_in_scratch(view, path) && !is_replaced(path));
    place_all(view, nodes.filter(|(path, _)| !path.starts_with(SCRATCH_ROOT)))?;
    if !is_whole && view.at(OWN_PROCESS.as_ref()) == Some(&Node::Process) {
        symlink("self", format!("proc/{pid}"))?;
    }
    let change = Change { set: READ_ONLY, clear: 0, is_recursive: false };
    Ok(change_mounts(AT_FDCWD, c".", change)?)
}

/// `false` if the view has no use for it, or the host masks a part of its own and so refuses it.
fn mount_whole_proc(view: &View) -> io::Result<bool> {
    if view.at(OWN_PROCESS.as_ref()) != Some(&Node::Process) {
        return Ok(false);
    }
    fs::create_dir("proc")?;
    let flags = MsFlags::MS_RDONLY | MsFlags::MS_NOSUID | MsFlags::MS_NODEV | MsFlags::MS_NOEXEC;
    if mount(Some("proc"), "proc", Some("proc"), flags, None::<&str>).is_err() {
        return fs::remove_dir("proc").map(|()| false);
    }
    for name in MASKED_IN_PROC {
        let path = Path::new("proc").join(name);
        match mount(Some("/dev/null"), &path, None::<&str>, MsFlags::MS_BIND, None::<&str>) {
            Ok(()) | Err(Errno::ENOENT) => {}
            Err(errno) => return Err(errno.into()),
        }
    }
    Ok(true)
}

fn build_own(view: &View, hosts_proc: &Path, proc: Proc, memory: u64) -> io::Result<OwnedFd> {
    let place = inside(OWN_PROCESS);
    if view.at(OWN_PROCESS.as_ref()) == Some(&Node::Process) && !place.is_symlink() {
        let attributes = READ_ONLY | if proc == Proc::Role { MOUNT_ATTR_NOSYMFOLLOW } else { 0 };
        bind(&File::open(hosts_proc.join("self"))?.into(), place, attributes)?;
    }
    // The warden ends the child at its limit. These sizes only stand behind that.
    let size = memory.saturating_mul(2).clamp(1 << 20, 1 << 50);
    let root = inside(SCRATCH_ROOT);
    mount_memory(root, &format!("mode=755,size={size},nr_inodes={}", size / FILE_COST))?;
    for part in SCRATCH_PARTS {
        mkdir(&root.join(part), Mode::S_IRWXU)?;
    }
    let parts = view.nodes().filter_map(|(path, node)| match node {
        Node::Scratch(part) => Some((path, part)),
        _ => None,
    });
    for (path, part) in parts.clone().filter(|(path, _)| !path.starts_with(SCRATCH_ROOT)) {
        // The copy has the attributes that the scratch space was mounted with.
        let copy = copy_mounts(open(&root.join(part))?.as_fd())?;
        attach_mounts(copy.as_fd(), open(inside(path))?.as_fd())?;
    }
    place_all(view, parts.flat_map(|(path, _)| view.beneath(path)))?;
    open(root)
}

fn place_all<'a>(
    view: &View,
    nodes: impl Iterator<Item = (&'a Path, &'a Node)> + Clone,
) -> io::Result<()> {
    for (path, node) in nodes.clone().filter(|(path, _)| path.parent().is_some()) {
        match place(view, path, node) {
            // It has been removed since the view was made, as a hidden file's neighbour may well be.
            Err(error)
                if error.kind() == io::ErrorKind::NotFound && matches!(node, Node::Host { .. }) => {
            }
            placed => placed.map_err(|error| {
                io::Error::new(
                    error.kind(),
                    format!("{} cannot be mounted: {error}", path.display()),
                )
            })?,
        }
    }
    for (path, node) in nodes {
        if let Node::Passage { is_listed } = *node {
            let mode = Permissions::from_mode(if is_listed { 0o555 } else { 0o111 });
            // The root still gets a name or two, and is made read-only anyway.
            if !is_listed || is_in_scratch(view, path) {
                fs::set_permissions(Path::new(".").join(inside(path)), mode)?;
            }
        }
    }
    Ok(())
}

fn place(view: &View, path: &Path, node: &Node) -> io::Result<()> {
    let (here, is_there) = (inside(path), view.is_inside_the_host(path));
    let make = |path: &Path, is_directory: bool, mode: u32| match is_directory {
        true => mkdir(path, Mode::from_bits_truncate(mode)),
        false => mknod(path, SFlag::S_IFREG, Mode::from_bits_truncate(mode), 0),
    };
    // What covers a file of the host's is made beside the scratch space, which is mounted over it.
    let stand_in = |is_directory| {
        let path = mkdtemp(&inside(SCRATCH_ROOT).join("XXXXXX"))?.join("stand-in");
        make(&path, is_directory, 0).map(|()| path)
    };
    match *node {
        Node::Passage { .. } | Node::Process | Node::Scratch(_) if is_there => Ok(()),
        Node::Passage { .. } | Node::Process | Node::Scratch(_) => Ok(make(here, true, 0o755)?),
        Node::Link(ref target) => symlink(target, here),
        Node::Text(ref text) => {
            let file = if is_there {
                stand_in(false)?
            } else {
                make(here, false, 0).map(|()| here.into())?
            };
            fs::set_permissions(&file, Permissions::from_mode(0o644))?;
            fs::write(&file, text)?;
            if is_there { bind(&open(&file)?, here, READ_ONLY) } else { Ok(()) }
        }
        Node::Mask { is_directory } => bind(&open(&stand_in(is_directory)?)?, here, READ_ONLY),
        Node::Host { access, is_directory } => {
            let source = open(path)?;
            if !is_there {
                make(here, is_directory, 0o755)?;
            }
            let bound = bind(&source, here, if access == Access::Write { 0 } else { READ_ONLY });
            if bound.is_err() && !is_there {
                let _ = if is_directory { fs::remove_dir(here) } else { fs::remove_file(here) };
            }
            bound
        }
    }
}

fn inside(path: &(impl AsRef<Path> + ?Sized)) -> &Path {
    path.as_ref().strip_prefix("/").unwrap_or(path.as_ref())
}

/// It follows no link, since another sandbox may have put one in the place of a name by now.
fn open(path: &Path) -> io::Result<OwnedFd> {
    let how = OpenHow::new().flags(OFlag::O_PATH | OFlag::O_CLOEXEC);
    Ok(openat2(AT_FDCWD, path, how.resolve(ResolveFlag::RESOLVE_NO_SYMLINKS))?)
}

fn bind(source: &OwnedFd, over: &Path, attributes: u64) -> io::Result<()> {
    let copy = copy_mounts(source.as_fd())?;
    let change = |change| change_mounts(copy.as_fd(), c"", change);
    change(Change { set: attributes | MOUNT_ATTR_NOSUID, clear: 0, is_recursive: true })?;
    if attributes & READ_ONLY == 0 {
        // A mount that is read-only on the host stays so, and then none beneath `source` changes.
        let allow_writes = |is_recursive| change(Change { set: 0, clear: READ_ONLY, is_recursive });
        let _ = allow_writes(true).or_else(|_| allow_writes(false));
    }
    Ok(attach_mounts(copy.as_fd(), open(over)?.as_fd())?)
}

fn mount_memory(over: &Path, options: &str) -> io::Result<()> {
    let flags = MsFlags::MS_NOSUID | MsFlags::MS_NODEV;
    Ok(mount(Some("tmpfs"), over, Some("tmpfs"), flags, Some(options))?)
}

/// Makes the working directory the root, and lets go of the host's.
fn switch_root() -> io::Result<()> {
    match pivot_root(".", ".") {
        // The host runs from its initial RAM disk, which nothing can let go of.
        Err(Errno::EINVAL) => chroot(".")?,
        pivoted => pivoted.and_then(|()| umount2(".", MntFlags::MNT_DETACH))?,
    }
    Ok(chdir("/")?)
}
