//! Asks one zygote for children, and may keep one ready.
//!
//! A child that is made ahead has done only what every fork of that zygote does. All that can differ
//! from one call to the next comes with its orders.

use std::os::fd::AsFd;
use std::{io, thread};

use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, poll};
use nix::sys::signal::Signal;
use nix::unistd::Pid;

use super::prepare::NewProcess;
use super::task::forking;
use crate::process::launching::bootstrap::startup;
use crate::process::launching::handshake::wait_and_resume;
use crate::process::{Child, SpawnError};
use crate::sys::children;
use crate::{Error, Transport, Unconnected, link_over};

#[derive(Debug)]
pub(super) struct ForkRequests {
    pub zygote: Child,
    /// `None` once it has failed to answer.
    link: Option<forking::Broker>,
    /// The link to a child that has been asked for, and whose ID has not been read yet.
    asked: Option<Unconnected<startup::Parent>>,
    has_forked: bool,
}

impl ForkRequests {
    pub(super) fn new(zygote: Child, link: forking::Broker) -> Self {
        Self { zygote, link: Some(link), asked: None, has_forked: false }
    }

    /// `None` means that the zygote has died or hung.
    pub(super) fn fork(
        &mut self,
        role: usize,
        is_ahead: bool,
    ) -> Result<Option<NewProcess>, SpawnError> {
        let process = match self.collect().unwrap_or_default() {
            // It still holds its link, so its ID was still its own when the handle was opened.
            Some(ready) if !ready.startup.end.socket.has_hung_up() => Some(ready),
            dead => {
                dead.into_iter().for_each(dismiss);
                self.ask(role)?;
                self.collect()?
            }
        };
        if is_ahead && std::mem::replace(&mut self.has_forked, true) {
            // If this fails, the next call asks again and meets the error.
            let _ = self.ask(role);
        }
        Ok(process)
    }

    fn ask(&mut self, role: usize) -> Result<(), SpawnError> {
        let (startup, theirs) = link_over::<startup::Parent>(Transport::Socket)?;
        let Some(link) = self.link.take() else { return Ok(()) };
        match link.fork(role, theirs) {
            Ok(()) => (self.link, self.asked) = (Some(link), Some(startup)),
            Err(Error::Closed) => {}
            Err(error) => return Err(error.into()),
        }
        Ok(())
    }

    fn collect(&mut self) -> Result<Option<NewProcess>, SpawnError> {
        let Some(startup) = self.asked.take() else { return Ok(None) };
        collect(&self.zygote, &mut self.link, startup)
    }
}

/// Reads the zygote's answer to the request for `startup`.
fn collect(
    zygote: &Child,
    place: &mut Option<forking::Broker>,
    startup: Unconnected<startup::Parent>,
) -> Result<Option<NewProcess>, SpawnError> {
    let Some(mut link) = place.take() else { return Ok(None) };
    let answer = wait_and_resume(zygote.liveness(), |timeout| link.recv_timeout(timeout));
    let forking::broker::InOpen::Forked(forked) = match answer {
        Err(Error::Closed | Error::CutShort | Error::TimedOut) => return Ok(None),
        answer => answer?,
    };
    *place = Some(link);
    let pid = forked.map_err(|errno| {
        let error = io::Error::from_raw_os_error(errno);
        io::Error::new(error.kind(), format!("the zygote cannot fork: {error}"))
    })?;
    let pidfd = children::take_charge_of(Pid::from_raw(pid))?;
    let is_launched = zygote.side.as_ref().is_some_and(|side| side.is_launched);
    Ok(Some(NewProcess { pidfd, startup, is_launched }))
}

/// Ends and reaps a child that gets no orders.
///
/// If it has let go of its link it is ending already, and the handle may be of another process with its ID.
fn dismiss(NewProcess { pidfd, startup, .. }: NewProcess) {
    const MILLISECONDS_TO_END: u16 = 1000;
    let is_alive = !startup.end.socket.has_hung_up();
    if is_alive {
        children::kill(pidfd.as_fd(), Signal::SIGKILL);
    }
    let timeout = (!is_alive).then_some(MILLISECONDS_TO_END);
    while poll(&mut [PollFd::new(pidfd.as_fd(), PollFlags::POLLIN)], timeout) == Err(Errno::EINTR) {
    }
    let _ = children::status(pidfd.as_fd());
}

/// This may run on the thread that keeps deadlines, which must not wait.
impl Drop for ForkRequests {
    fn drop(&mut self) {
        if let Some(startup) = self.asked.take() {
            let (zygote, mut link) = (self.zygote.clone(), self.link.take());
            let _ = thread::Builder::new().name("unused fork".into()).spawn(move || {
                collect(&zygote, &mut link, startup).into_iter().flatten().for_each(dismiss);
            });
        }
    }
}
