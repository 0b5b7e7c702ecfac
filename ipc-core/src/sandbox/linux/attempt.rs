//! A system call that a child tried to make, with the arguments and paths that decide its fate.

use std::ffi::OsStr;
use std::fmt;
use std::net::{IpAddr, SocketAddr};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use nix::libc::{self, c_long};

use crate::sandbox::Syscall;
use crate::sys::arguments::{PathArgument, path_arguments};

/// Every field comes from the child, and is untrusted. It displays as
/// `openat (257) on "/etc/passwd"`.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Attempt {
    pub call: Syscall,
    /// All but the [named arguments](named_arguments) are zero. For `clone3` the first holds the
    /// flags, as for `clone`.
    pub(super) arguments: [u64; 6],
    /// The path arguments, as far as they could be read. A relative path starts from the child's
    /// working directory.
    pub(super) paths: Vec<PathBuf>,
    /// For `bind`, `connect` and `sendto`, the Internet address.
    pub(super) address: Option<SocketAddr>,
}

/// Reads a child's memory and descriptors, as far as that can be done.
pub(crate) trait Inspect {
    /// The child's memory from `address` on. The result may have any length, including zero.
    fn bytes_at(&self, address: u64) -> Vec<u8>;

    /// The name of the file behind a descriptor, or for `AT_FDCWD` what relative paths start from.
    fn path_of(&self, descriptor: i32) -> Option<PathBuf>;
}

/// What a call does with the paths that it names.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Purpose {
    /// Looks a path up, as `stat` does.
    Look,
    Open {
        flags: i32,
    },
    Run,
    Make,
    /// Gives the first path the second as another name.
    Link,
    /// Sets a file's size, mode, owner or times.
    Change,
    /// Also for a rename, whose first path must exist too.
    Remove,
}

impl Attempt {
    pub(crate) fn new(call: Syscall, raw: [u64; 6], child: &impl Inspect) -> Self {
        let mut arguments = [0; 6];
        for &(index, _) in named_arguments(call) {
            arguments[index] = raw[index];
        }
        if call == Syscall::clone3 {
            let flags = child.bytes_at(raw[0]).first_chunk().copied();
            arguments[0] = flags.map_or(0, u64::from_ne_bytes);
        }
        let path = |&PathArgument { directory, path }: &PathArgument| {
            let bytes = if raw[path] == 0 { vec![0] } else { child.bytes_at(raw[path]) };
            let name = Path::new(OsStr::from_bytes(&bytes[..bytes.iter().position(|&b| b == 0)?]));
            if name.is_absolute() || name.as_os_str().is_empty() {
                return Some(name.to_owned());
            }
            let directory = directory.map_or(libc::AT_FDCWD, |index| raw[index] as i32);
            Some(child.path_of(directory)?.join(name))
        };
        let mut paths: Vec<_> = path_arguments(call).iter().map_while(path).collect();
        let mut address = None;
        match call.name() {
            "fchmod" | "fchown" => paths.extend(child.path_of(raw[0] as i32)),
            "utimensat" | "fchownat" | "fchmodat2" if paths == [Path::new("")] => {
                paths = Vec::from_iter(child.path_of(raw[0] as i32));
            }
            "bind" | "connect" | "sendto" => {
                let bytes = child.bytes_at(raw[if call == Syscall::sendto { 4 } else { 1 }]);
                address = internet_address(&bytes);
                paths.extend(
                    socket_path(&bytes)
                        .and_then(|it| Some(child.path_of(libc::AT_FDCWD)?.join(it))),
                );
            }
            _ => {}
        }
        Self { call, arguments, paths, address }
    }

    pub(super) fn number(&self) -> c_long {
        self.call.id().into()
    }

    /// An argument that is an `int` to the kernel.
    pub(super) fn int(&self, index: usize) -> i32 {
        self.arguments[index] as i32
    }

    fn is_clone(&self) -> bool {
        matches!(self.call, Syscall::clone | Syscall::clone3)
    }

    pub(super) fn starts_a_thread(&self) -> bool {
        self.is_clone() && self.int(0) & libc::CLONE_THREAD != 0
    }

    pub(super) fn starts_a_process(&self) -> bool {
        matches!(self.call.name(), "fork" | "vfork") || (self.is_clone() && !self.starts_a_thread())
    }

    /// Whether it is the `stat` of a descriptor, in the form that could also take a path.
    pub(super) fn is_about_a_held_file(&self) -> bool {
        let flags = match self.number() {
            libc::SYS_newfstatat => self.int(3),
            libc::SYS_statx => self.int(2),
            _ => 0,
        };
        flags & libc::AT_EMPTY_PATH != 0 && self.paths == [Path::new("")]
    }

    /// `None` for a call that no path grant is for.
    pub(super) fn purpose(&self) -> Option<Purpose> {
        Some(match self.call.name() {
            _ if self.is_about_a_held_file() => return None,
            "open" => Purpose::Open { flags: self.int(1) },
            "openat" => Purpose::Open { flags: self.int(2) },
            "creat" => Purpose::Open { flags: libc::O_WRONLY | libc::O_CREAT },
            "stat" | "lstat" | "newfstatat" | "fstatat" | "statx" | "access" | "faccessat"
            | "faccessat2" | "readlink" | "readlinkat" | "chdir" | "getcwd" | "statfs" => {
                Purpose::Look
            }
            "execve" | "execveat" => Purpose::Run,
            "truncate" | "chmod" | "fchmodat" | "fchmodat2" | "chown" | "lchown" | "fchownat"
            | "utime" | "utimes" | "futimesat" | "utimensat" | "fchmod" | "fchown" => {
                Purpose::Change
            }
            "mkdir" | "mkdirat" | "symlink" | "symlinkat" | "mknod" | "mknodat" => Purpose::Make,
            "link" | "linkat" => Purpose::Link,
            "unlink" | "unlinkat" | "rmdir" | "rename" | "renameat" | "renameat2" => {
                Purpose::Remove
            }
            _ => return None,
        })
    }
}

fn family_of(address: &[u8]) -> Option<i32> {
    address.first_chunk().map(|&bytes| u16::from_ne_bytes(bytes).into())
}

fn internet_address(bytes: &[u8]) -> Option<SocketAddr> {
    let address = match family_of(bytes)? {
        libc::AF_INET => IpAddr::from(*bytes.get(4..)?.first_chunk::<4>()?),
        libc::AF_INET6 => IpAddr::from(*bytes.get(8..)?.first_chunk::<16>()?).to_canonical(),
        _ => return None,
    };
    Some(SocketAddr::new(address, u16::from_be_bytes([bytes[2], bytes[3]])))
}

fn socket_path(bytes: &[u8]) -> Option<&Path> {
    let name = bytes.get(2..)?.split(|&byte| byte == 0).next()?;
    (family_of(bytes)? == libc::AF_UNIX && !name.is_empty())
        .then(|| OsStr::from_bytes(name).as_ref())
}

/// The descriptor that a name such as `/dev/stdin` stands for.
pub(crate) fn descriptor_named(path: &Path) -> Option<i32> {
    let number = match path.to_str()? {
        "/dev/stdin" => "0",
        "/dev/stdout" => "1",
        "/dev/stderr" => "2",
        path => path.strip_prefix("/dev/fd/").or(path.strip_prefix("/proc/self/fd/"))?,
    };
    number.parse().ok().filter(|&number| number >= 0)
}

/// The arguments that rules or audit look at, by position and by the name that the manual gives them.
pub(super) fn named_arguments(call: Syscall) -> &'static [(usize, &'static str)] {
    match call.name() {
        "clone" | "clone3" => &[(0, "flags")],
        "open" => &[(1, "flags"), (2, "mode")],
        "openat" => &[(2, "flags"), (3, "mode")],
        "creat" | "mknod" => &[(1, "mode")],
        "mknodat" => &[(2, "mode")],
        "memfd_create" => &[(1, "flags")],
        "personality" => &[(0, "persona")],
        "statx" | "unlinkat" | "sendmsg" | "recvmsg" => &[(2, "flags")],
        "renameat2" => &[(4, "flags")],
        "newfstatat" | "fstatat" | "recvfrom" | "sendmmsg" => &[(3, "flags")],
        "sendto" => &[(3, "flags"), (4, "address")],
        "mmap" => &[(2, "prot"), (3, "flags")],
        "mprotect" => &[(2, "prot")],
        "madvise" => &[(2, "advice")],
        "fcntl" => &[(1, "op"), (2, "arg")],
        "futex" => &[(1, "op")],
        "ioctl" => &[(1, "request")],
        "prctl" => &[(0, "op")],
        "socket" | "socketpair" => &[(0, "domain"), (1, "type"), (2, "protocol")],
        "getsockopt" | "setsockopt" => &[(1, "level"), (2, "optname")],
        "kill" | "tkill" | "tgkill" | "getpgid" | "getsid" => &[(0, "pid")],
        name if name.starts_with("sched_") && name != "sched_yield" => &[(0, "pid")],
        "prlimit64" => &[(0, "pid"), (1, "resource"), (2, "new_limit")],
        "getpriority" | "setpriority" => &[(0, "which"), (1, "who")],
        "rt_sigaction" => &[(0, "signum"), (1, "act")],
        "rt_sigprocmask" => &[(0, "how"), (1, "set")],
        _ => &[],
    }
}

impl fmt::Display for Attempt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({})", self.call, self.call.id())?;
        if let Some(path) = self.paths.first() {
            return write!(f, " on {path:?}");
        }
        let mut separator = " with";
        for &(index, name) in named_arguments(self.call) {
            match self.int(index) {
                small @ -9..=9 => write!(f, "{separator} {name} {small}"),
                bits => write!(f, "{separator} {name} {bits:#x}"),
            }?;
            separator = ",";
        }
        Ok(())
    }
}
