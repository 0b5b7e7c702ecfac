//! A host that changes state, and a watcher whose events must outlive each change.

use std::fmt;

use ipc_core::capability::SealedBytes;
use ipc_core::{Protocol, Result};

use super::actors::{Actor, Call, Sent};
use super::ledger::{Entry, Ledger};
use super::samples::sealed;
use super::specimens::Specimens;

/// Messages in a burst: more than a queue holds.
const BURST: usize = 70;

#[derive(Protocol)]
#[protocol(Host, Watcher, states(Idle = Host, Armed = Host))]
pub(super) enum Alarm {
    #[step(Idle => Armed)]
    Arm(u32),
    #[step(Armed => Idle)]
    Disarm(u32),
    #[step(Idle | Armed)]
    Note(u32),
    #[event(Idle | Armed)]
    Changed(u32),
    #[event(Idle | Armed)]
    Evidence(u32, SealedBytes),
    #[notice(Armed)]
    Hint,
    #[call(Armed, from = Watcher, reply = ())]
    Confirm,
}

/// An endpoint, with the count of its steps or events.
pub(super) struct Counted<E>(E, Ledger);

pub(super) type Host = Counted<alarm::host::Any>;
pub(super) type Watcher = Counted<alarm::watcher::Any>;

impl<E: fmt::Debug> fmt::Debug for Counted<E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl<E> Counted<E> {
    fn send(&mut self, count: usize, send: impl Fn(&mut E, u32) -> Result<()>) {
        for _ in 0..count {
            let number = self.1.next();
            if send(&mut self.0, number).is_ok() {
                self.1.send(0, Entry::Value(number));
            }
        }
    }
}

impl From<alarm::Host> for Host {
    fn from(start: alarm::Host) -> Self {
        Self(start.into(), Ledger::default())
    }
}

impl From<alarm::Watcher> for Watcher {
    fn from(start: alarm::Watcher) -> Self {
        Self(start.into(), Ledger::default())
    }
}

impl Actor for Host {
    type Start = alarm::Host;

    fn act(&mut self, choice: usize) -> Option<Call> {
        match choice % 4 {
            0 => self.send(1, |host, number| host.arm(number)),
            1 => self.send(1, |host, number| host.disarm(number)),
            2 => self.send(1, |host, number| host.note(number)),
            _ => self.send(BURST, |host, number| host.note(number)),
        }
        None
    }

    fn serve(&mut self, specimens: &Specimens) -> Result<Option<String>> {
        use alarm::host::InAny;
        let Some(message) = self.0.try_recv()? else { return Ok(None) };
        let name = format!("{message:?}");
        match message {
            InAny::Changed(number) => self.1.hear(0, Entry::Value(number)),
            InAny::Evidence(number, bytes) => {
                specimens.check_bytes(bytes);
                self.1.hear(0, Entry::Value(number));
            }
            InAny::Confirm(reply) => _ = reply.send(()),
            InAny::Hint => {}
        }
        Ok(Some(name))
    }

    fn ledger(&self) -> Option<&Ledger> {
        Some(&self.1)
    }
}

impl Actor for Watcher {
    type Start = alarm::Watcher;

    fn act(&mut self, choice: usize) -> Option<Call> {
        match choice % 5 {
            0 => self.send(1, |watcher, number| watcher.changed(number)),
            1 => self.send(BURST, |watcher, number| watcher.changed(number)),
            2 => self.send(1, |watcher, number| watcher.evidence(number, sealed())),
            3 => _ = self.0.hint(),
            _ => return self.0.confirm().call(),
        }
        None
    }

    fn serve(&mut self, _: &Specimens) -> Result<Option<String>> {
        use alarm::watcher::InAny::{Arm, Disarm, Note};
        let Some(message) = self.0.try_recv()? else { return Ok(None) };
        let (Arm(number) | Disarm(number) | Note(number)) = message;
        self.1.hear(0, Entry::Value(number));
        Ok(Some(format!("{message:?}")))
    }

    fn ledger(&self) -> Option<&Ledger> {
        Some(&self.1)
    }
}
