//! The warden: one thread for each sandbox, which keeps it to its budget and answers the calls that
//! its filter leaves to a trusted process.
//!
//! It runs in the parent, or under a lockdown in the launcher. It has descriptors of its own, and
//! shares nothing with that process: so it must not log, nor use a link. Its child does not outlive it.

mod attributes;
mod budget;
mod finder;
mod mappings;
mod memfds;
mod paths;
mod pending;
mod processes;
mod scratch;
mod ward;

use std::io;
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::path::PathBuf;

use budget::Budget;
pub(super) use budget::Excess;
use finder::Finder;
use nix::errno::Errno;
use nix::fcntl::AT_FDCWD;
use nix::libc;
use nix::poll::{PollFd, PollFlags, poll};
use nix::sys::epoll::{Epoll, EpollCreateFlags, EpollEvent, EpollFlags};
use nix::sys::socket::{SockType, getsockopt, sockopt};
use nix::sys::stat::{FchmodatFlags, Mode, fchmodat};
pub(super) use processes::{Status, id_of};
pub(super) use ward::Ward;

use super::{keeper, report};
use crate::sandbox::linux::{Files, Judge};
use crate::sys::seccomp::{Caller, Response, prefer_quick_answers};
use crate::sys::{Socket, apart, capabilities, children, on_behalf};

/// What a warden waits for.
const END: u64 = 0;
const CALL: u64 = 1;

/// The socket on which the child describes itself, its pidfd, and its pipe for reports.
pub(super) type Charge = [OwnedFd; 3];

/// Starts the warden of a child of this process.
pub(super) fn start(charge: Charge) -> io::Result<()> {
    apart::spawn("warden", charge, |charge| _ = watch(charge, true))
}

/// Starts a warden in the launcher. The broker chooses what that is told, so it opens no file for anyone.
pub(super) fn start_for_broker(charge: Charge) -> io::Result<()> {
    apart::spawn("warden", charge, |charge| _ = watch(charge, false))
}

/// Kills the child and waits for its end, however its warden ends.
struct Leash {
    process: OwnedFd,
    is_keeper: bool,
}

impl Drop for Leash {
    fn drop(&mut self) {
        keeper::kill(self.process.as_fd(), self.is_keeper);
        let _ = poll(&mut [PollFd::new(self.process.as_fd(), PollFlags::POLLIN)], None::<u8>);
    }
}

/// Until the child is told to go on, it runs nothing, and reports any failure here itself.
fn watch([socket, process, report]: Charge, may_answer_paths: bool) -> Option<()> {
    let socket = Socket::from(UnixStream::from(socket));
    let ward = Ward::receive(&socket, process.as_fd()).ok()?;
    (may_answer_paths || ward.footing.files != Files::Answered).then_some(())?;
    capabilities::drop_those_over_files().ok()?;
    // `poll` would fail if the program lowered its limit on descriptors.
    let events = Epoll::new(EpollCreateFlags::EPOLL_CLOEXEC).ok()?;
    events.add(&process, EpollEvent::new(EpollFlags::EPOLLIN, END)).ok()?;
    if let Some(listener) = &ward.listener {
        events.add(listener, EpollEvent::new(EpollFlags::EPOLLIN, CALL)).ok()?;
    }
    let pid = id_of(process.as_fd())?;
    let (budget, finder) = (Budget::new(&ward, pid), Finder::new(&ward, pid));
    let mut warden = Warden { ward: &ward, report, budget, finder, judge: None };

    let leash = Leash { process, is_keeper: ward.plan.is_program() };
    socket.wake_peer();
    drop(socket);
    let _ = warden.serve(&events);
    // The listener outlasts the child, or a call that has had no answer would fail and let it go on.
    drop(leash);
    Some(())
}

struct Warden<'a> {
    ward: &'a Ward,
    report: OwnedFd,
    budget: Budget<'a>,
    finder: Finder<'a>,
    /// A program's filter also asks about the calls that kill. This tells those apart.
    judge: Option<Judge>,
}

impl Warden<'_> {
    /// Returns once the child has ended, or is to be killed.
    fn serve(&mut self, events: &Epoll) -> Result<(), Errno> {
        let listener = self.ward.listener.as_ref().map(AsFd::as_fd);
        listener.into_iter().for_each(prefer_quick_answers);
        loop {
            let mut ready = [EpollEvent::empty(); 2];
            let count = match events.wait(&mut ready, self.budget.next_check.poll_timeout()) {
                Err(Errno::EINTR) => 0,
                count => count?,
            };
            match (&ready[..count], listener) {
                ([], _) => {}
                ([only], Some(listener))
                    if only.data() == CALL && only.events() != EpollFlags::EPOLLIN =>
                {
                    // No process is left under the filter, and the child is about to end.
                    events.delete(listener)?;
                }
                ([only], Some(listener)) if only.data() == CALL => {
                    if let Some(caller) = Caller::next(listener)? {
                        let Some(response) = self.decide(&caller) else {
                            report::report_stopped(&self.report, &caller);
                            return Ok(());
                        };
                        caller.answer(response.unwrap_or_else(Response::Fail));
                        self.budget.memfds.tidy();
                    }
                }
                _ => return Ok(()),
            }
            if let Err(excess) = self.budget.check_if_due() {
                report::report_excess(&self.report, excess);
                return Ok(());
            }
        }
    }

    /// `None` for a call that kills.
    fn decide(&mut self, caller: &Caller<'_>) -> Option<Result<Response, Errno>> {
        let (call, Ward { plan, footing, .. }) = (caller.syscall()?, self.ward);
        if plan.is_program() {
            let judge = self.judge.get_or_insert_with(|| Judge::new(plan.clone(), *footing));
            judge.leaves_to_the_warden(call, caller.arguments).then_some(())?;
        }
        match call.name() {
            "memfd_create" => Some(self.budget.memfds.make(caller)),
            "mmap" => Some(self.budget.admit_mapping(caller)),
            "open" | "openat" if plan.is_program() => {
                Some(Ok(self.budget.memfds.admit_pin(caller)))
            }
            "bind" => Some(bind_to_any(caller)),
            _ => attributes::change(&mut self.finder, caller, call).or_else(|| {
                (footing.files == Files::Answered)
                    .then(|| paths::answer(&mut self.finder, caller, call))?
            }),
        }
    }
}

/// Lets a UDP client bind to any address and any port, and nothing else bind.
fn bind_to_any(caller: &Caller<'_>) -> Result<Response, Errno> {
    let [socket, address, length, ..] = caller.arguments;
    let sizes = [size_of::<libc::sockaddr_in>(), size_of::<libc::sockaddr_in6>()];
    let length = sizes.into_iter().find(|&size| size == length as u32 as usize);
    let address = caller.read(address, length.ok_or(Errno::EACCES)?)?;
    if address[size_of::<libc::sa_family_t>()..].iter().any(|&byte| byte != 0) {
        return Err(Errno::EACCES);
    }
    let process = Status::of(caller.thread).and_then(|status| status.process());
    let process = children::pidfd_open(process.ok_or(Errno::ESRCH)?).or(Err(Errno::ESRCH))?;
    match on_behalf::copy_descriptor(process.as_fd(), socket as i32) {
        Ok(socket) if getsockopt(&socket, sockopt::SockType)? == SockType::Datagram => {
            on_behalf::bind(socket.as_fd(), &address).map(|()| Response::Return(0))
        }
        Ok(_) => Err(Errno::EACCES),
        // Docker refuses that call. A compromised child could then change the port just after this check.
        Err(Errno::EPERM | Errno::ENOSYS) => Ok(Response::Continue),
        Err(errno) => Err(errno),
    }
}

/// The path by which this thread can open one of its descriptors again.
pub(super) fn path_to(file: &impl AsRawFd) -> PathBuf {
    format!("/proc/thread-self/fd/{}", file.as_raw_fd()).into()
}

/// Unlike `fchmod`, it works on a handle that can neither read nor write.
fn set_mode(file: &OwnedFd, mode: Mode) -> Result<(), Errno> {
    fchmodat(AT_FDCWD, &path_to(file), mode, FchmodatFlags::FollowSymlink)
}
