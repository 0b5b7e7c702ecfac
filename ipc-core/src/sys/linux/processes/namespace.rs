//! Entering namespaces, and the calls on mounts and interfaces that `nix` lacks.

use std::ffi::CStr;
use std::net::IpAddr;
use std::os::fd::{AsRawFd, BorrowedFd, FromRawFd, OwnedFd, RawFd};
use std::{mem, ptr};

use nix::errno::Errno;
use nix::fcntl::{AT_FDCWD, OFlag, open};
use nix::libc::{self, MOUNT_ATTR_RDONLY as READ_ONLY};
use nix::mount::{MsFlags, mount};
use nix::sched::{CloneFlags, unshare};
use nix::sys::socket::{AddressFamily, SockFlag, SockType, socket};
use nix::sys::stat::Mode;
use nix::unistd::{getegid, geteuid, write};
use serde::{Deserialize, Serialize};

/// The lines that give a user namespace the IDs which its maker had outside it.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Identity {
    user: String,
    group: String,
}

impl Identity {
    pub(crate) fn own() -> Self {
        let line = |id: u32| format!("{id} {id} 1");
        Self { user: line(geteuid().as_raw()), group: line(getegid().as_raw()) }
    }

    /// Gives this process's new user namespace these IDs.
    pub(crate) fn map(&self) -> Result<(), Errno> {
        let files = [
            (c"/proc/self/setgroups", "deny"),
            (c"/proc/self/uid_map", &self.user),
            (c"/proc/self/gid_map", &self.group),
        ];
        files.into_iter().try_for_each(|(path, line)| {
            let file = open(path, OFlag::O_WRONLY | OFlag::O_CLOEXEC, Mode::empty())?;
            write(file, line.as_bytes()).map(drop)
        })
    }

    /// Enters user and mount namespaces in which all but `/proc` is read-only. It allocates nothing.
    ///
    /// A process that is not dumpable cannot [map](Self::map) its IDs, and must do so after an exec.
    pub(crate) fn enter_read_only(&self) -> Result<(), Errno> {
        unshare(CloneFlags::CLONE_NEWUSER | CloneFlags::CLONE_NEWNS)?;
        // A security module may grant the namespaces, and then refuse every mount.
        let none = None::<&CStr>;
        mount(none, c"/", none, MsFlags::MS_REC | MsFlags::MS_SLAVE, none)?;
        self.map().or_else(|errno| if errno == Errno::EACCES { Ok(()) } else { Err(errno) })?;
        change_mounts(AT_FDCWD, c"/", Change { set: READ_ONLY, clear: 0, is_recursive: true })?;
        change_mounts(AT_FDCWD, c"/proc", Change { set: 0, clear: READ_ONLY, is_recursive: false })
    }
}

/// A change to the attributes of a mount.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Change {
    pub set: u64,
    pub clear: u64,
    pub is_recursive: bool,
}

/// With an empty `path`, it changes the mount that `directory` is the root of.
pub(crate) fn change_mounts(
    directory: BorrowedFd<'_>,
    path: &CStr,
    change: Change,
) -> Result<(), Errno> {
    let attributes: [u64; 4] = [change.set, change.clear, 0, 0];
    let flags = libc::AT_EMPTY_PATH | if change.is_recursive { libc::AT_RECURSIVE } else { 0 };
    let (directory, size) = (directory.as_raw_fd(), size_of_val(&attributes));
    // SAFETY: the array has the layout of a `mount_attr`, and the kernel only reads it.
    Errno::result(unsafe {
        libc::syscall(libc::SYS_mount_setattr, directory, path.as_ptr(), flags, &attributes, size)
    })
    .map(drop)
}

/// A mount of `file`, with all that is mounted beneath it, which is attached nowhere yet.
pub(crate) fn copy_mounts(file: BorrowedFd<'_>) -> Result<OwnedFd, Errno> {
    let flags = libc::OPEN_TREE_CLONE.cast_signed()
        | libc::O_CLOEXEC
        | libc::AT_EMPTY_PATH
        | libc::AT_RECURSIVE;
    // SAFETY: the path is a C string. The descriptor is new, so nothing else owns it.
    unsafe {
        let copy = libc::syscall(libc::SYS_open_tree, file.as_raw_fd(), c"".as_ptr(), flags);
        Ok(OwnedFd::from_raw_fd(Errno::result(copy)? as RawFd))
    }
}

pub(crate) fn attach_mounts(mounts: BorrowedFd<'_>, over: BorrowedFd<'_>) -> Result<(), Errno> {
    let flags = libc::MOVE_MOUNT_F_EMPTY_PATH | libc::MOVE_MOUNT_T_EMPTY_PATH;
    let (from, to, empty) = (mounts.as_raw_fd(), over.as_raw_fd(), c"".as_ptr());
    // SAFETY: the paths are C strings.
    Errno::result(unsafe { libc::syscall(libc::SYS_move_mount, from, empty, to, empty, flags) })
        .map(drop)
}

/// Turns on the loopback interface of a new network namespace.
pub(crate) fn start_loopback() -> Result<(), Errno> {
    let mut request = request_about("lo");
    request.ifr_ifru.ifru_flags = libc::IFF_UP as libc::c_short;
    // SAFETY: this request reads one `ifreq`.
    unsafe { configure(AddressFamily::Inet, libc::SIOCSIFFLAGS, &request) }
}

/// Gives the loopback interface one more address. Each needs a `number` of its own.
pub(crate) fn add_loopback_address(address: IpAddr, number: usize) -> Result<(), Errno> {
    let address = match address {
        IpAddr::V4(address) => address,
        IpAddr::V6(address) => {
            let ifr6_addr = libc::in6_addr { s6_addr: address.octets() };
            let request = libc::in6_ifreq { ifr6_addr, ifr6_prefixlen: 128, ifr6_ifindex: 1 };
            // SAFETY: in this family, the request reads one `in6_ifreq`.
            return unsafe { configure(AddressFamily::Inet6, libc::SIOCSIFADDR, &request) };
        }
    };
    let mut request = request_about(&format!("lo:{number}"));
    let mut sa_data = [0; 14];
    // The port comes first.
    sa_data[2..6].copy_from_slice(&address.octets().map(|byte| byte as libc::c_char));
    request.ifr_ifru.ifru_addr = libc::sockaddr { sa_family: libc::AF_INET as _, sa_data };
    // SAFETY: this request reads one `ifreq`.
    unsafe { configure(AddressFamily::Inet, libc::SIOCSIFADDR, &request) }
}

fn request_about(interface: &str) -> libc::ifreq {
    // SAFETY: the structure is integers and a raw pointer, for which zero is valid.
    let mut request: libc::ifreq = unsafe { mem::zeroed() };
    let room = request.ifr_name[..libc::IFNAMSIZ - 1].iter_mut();
    room.zip(interface.bytes()).for_each(|(slot, byte)| *slot = byte as libc::c_char);
    request
}

/// # Safety
/// The request reads no more than a `T`, and writes nothing.
unsafe fn configure<T>(
    family: AddressFamily,
    request: libc::c_ulong,
    argument: &T,
) -> Result<(), Errno> {
    let socket = socket(family, SockType::Datagram, SockFlag::SOCK_CLOEXEC, None)?;
    // SAFETY: the caller's promise.
    Errno::result(unsafe { libc::ioctl(socket.as_raw_fd(), request as _, ptr::from_ref(argument)) })
        .map(drop)
}
