//! Creates a child's process by exec, held so that it can change no file until its sandbox closes.

use std::io;
use std::os::fd::OwnedFd;
use std::path::Path;
use std::sync::Arc;

use super::launcher::{self, Request};
use super::reaper::Reaper;
use super::task::Entry;
use super::{lockdown, oom, program};
use crate::process::SpawnError;
use crate::process::launching::bootstrap::Unchecked;
use crate::sandbox::environment::Environment;
use crate::sandbox::linux::explain_refusal;
use crate::sys::children::take_charge_of;
use crate::sys::namespace::Identity;
use crate::sys::spawn::{Launch, Restrictions};

/// A process that is yet to be created.
pub(super) struct Creation<'a> {
    pub name: &'static str,
    pub executable: Option<&'a Path>,
    pub entry: Entry,
    /// The variables that its constructors see.
    pub granted: Environment,
    pub streams: Arc<[OwnedFd; 3]>,
}

impl Creation<'_> {
    /// Creates it in namespaces in which it can mount. The inner error is why the host refuses those.
    pub(super) fn in_namespaces(&self) -> Result<Result<OwnedFd, String>, SpawnError> {
        let launch = self.launch(Some(Restrictions::ReadOnly(Identity::own())))?;
        let created = match (lockdown::is_in_force(), self.executable) {
            (false, _) => create(launch, self.streams.clone())?,
            (true, None) if launcher::is_at_hand() => self.ask_the_launcher(),
            (true, None) => {
                return Ok(Err("after a second lockdown or a fork, a child gets none".into()));
            }
            (true, Some(_)) => {
                return Ok(Err("under a lockdown, another executable gets none".into()));
            }
        };
        match created {
            Ok(pidfd) => Ok(Ok(pidfd)),
            Err(error) if error.raw_os_error().is_none() => Err(error.into()),
            Err(error) => Ok(Err(explain_refusal(error)?)),
        }
    }

    pub(super) fn under(&self, restrictions: Option<Restrictions>) -> Result<OwnedFd, SpawnError> {
        let launch = self.launch(restrictions)?;
        let path = launch.program.clone();
        Ok(create(launch, self.streams.clone())?
            .map_err(|error| program::explain(&path, &error))?)
    }

    fn launch(&self, restrictions: Option<Restrictions>) -> Result<Launch, SpawnError> {
        match program::launch(self.name, self.executable, self.entry, self.granted.clone()) {
            Ok(launch) => Ok(Launch { restrictions, ..launch }),
            Err(reason) => Err(SpawnError::Setup(self.name, reason.into())),
        }
    }

    fn ask_the_launcher(&self) -> io::Result<OwnedFd> {
        // The reaper sees to it that exit statuses are kept.
        Reaper::get()?;
        let [input, output, error] =
            self.streams.each_ref().map(|it| it.try_clone().map(Unchecked));
        let (name, granted) = (self.name.to_owned(), self.granted.clone());
        launcher::launch(Request {
            name,
            entry: self.entry,
            granted,
            streams: [input?, output?, error?],
        })
    }
}

/// Whether a child could start in namespaces of its own. The launcher is taken to be able to.
pub(super) fn host_has_namespaces() -> bool {
    // It gets as far as finding that there is no such program.
    let launch =
        Launch { restrictions: Some(Restrictions::ReadOnly(Identity::own())), ..Launch::default() };
    let attempt = || {
        let (input, output) = io::pipe()?;
        let streams = [input.into(), output.try_clone()?.into(), output.into()];
        launch.spawn(&streams).map_err(|failure| failure.error)
    };
    lockdown::is_in_force() || attempt().is_err_and(|error| error.kind() == io::ErrorKind::NotFound)
}

/// It runs on the reaper's thread. The signal that kills a child follows the thread that spawned it.
fn create(launch: Launch, streams: Arc<[OwnedFd; 3]>) -> io::Result<io::Result<OwnedFd>> {
    Reaper::get()?.run(move || {
        let child = oom::with_child_score(|| launch.spawn(&streams)).map_err(|it| it.error)?;
        oom::raise_score_of(child);
        take_charge_of(child)
    })
}
