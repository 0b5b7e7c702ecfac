//! Prints what audit mode finds: each need as it comes, and the whole policy when it has changed.

use std::io::{self, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::sync::Arc;
use std::thread;

use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, poll};
use parking_lot::Mutex;

use super::{SideChannels, creation};
use crate::sandbox::Policy;
use crate::sandbox::linux::{Audit, Judge, Plan};
use crate::sys::seccomp::{Caller, Response};

/// The handle that a `Child` holds on its audit. It prints the policy when dropped, as the program
/// may end next.
#[derive(Debug)]
pub(in crate::process) struct Auditor(Arc<AuditLog>);

#[derive(Debug)]
struct AuditLog {
    role: &'static str,
    /// Never held while printing: a full stderr must not hold up whoever asks for the findings.
    audit: Mutex<Audit>,
    last_printed: Mutex<String>,
}

impl Auditor {
    /// Serves an audited child's listener on a thread, until the child is gone.
    pub(super) fn start(side: &SideChannels, plan: &Plan, listener: OwnedFd) -> io::Result<Self> {
        let judge = Judge::on_a_host(plan.clone(), creation::host_has_namespaces());
        let audit = Mutex::new(Audit::new(judge, side.scratch.as_deref()));
        let log = Arc::new(AuditLog { role: side.role, audit, last_printed: Mutex::default() });
        let auditor = Self(log.clone());
        thread::Builder::new().name("audit".into()).spawn(move || {
            while matches!(log.serve_one(&listener), Ok(()) | Err(Errno::EINTR)) {}
            log.print_policy();
        })?;
        Ok(auditor)
    }

    pub(in crate::process) fn narrowest(&self) -> Policy {
        self.0.audit.lock().narrowest()
    }

    pub(in crate::process) fn print_policy(&self) {
        self.0.print_policy();
    }
}

impl Drop for Auditor {
    fn drop(&mut self) {
        self.print_policy();
    }
}

impl AuditLog {
    fn serve_one(&self, listener: &OwnedFd) -> Result<(), Errno> {
        let mut watched = [PollFd::new(listener.as_fd(), PollFlags::POLLIN)];
        poll(&mut watched, None::<u8>)?;
        if watched[0].all() != Some(true) {
            return Err(Errno::EPIPE);
        }
        if let Some(caller) = Caller::next(listener.as_fd())? {
            let response = self.observe(&caller);
            caller.answer(response);
        }
        Ok(())
    }

    fn observe(&self, caller: &Caller<'_>) -> Response {
        let Some(attempt) = caller.attempt() else { return Response::Continue };
        let mut audit = self.audit.lock();
        let response = audit.observe(&attempt).map_or_else(Response::Fail, |()| Response::Continue);
        let news = audit.take_news();
        drop(audit);
        for line in news {
            print(&format!("audit: `{}` {line}\n", self.role));
        }
        response
    }

    fn print_policy(&self) {
        let mut last_printed = self.last_printed.lock();
        let (audit, role) = (self.audit.lock(), self.role);
        let mut text = format!(
            "audit: the narrowest policy for `{role}` so far is\n{:#}\n",
            audit.narrowest()
        );
        text.extend(audit.remarks().iter().map(|remark| format!("audit: `{role}`: {remark}\n")));
        drop(audit);
        if text != *last_printed {
            print(&text);
            *last_printed = text;
        }
    }
}

/// Prints with one write, so that the lines of two children do not mix.
fn print(text: &str) {
    let _ = io::stderr().write_all(text.as_bytes());
}
