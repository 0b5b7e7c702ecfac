//! All that a child has to say beside its link: printed text, log records, its last frames and the
//! call that it was killed for.
//!
//! The library's threads forward this output as it comes. A caller that is about to act on a result
//! or an exit passes on the rest itself, so that it comes in order, and before the program can end.

use std::path::PathBuf;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, OnceLock};
use std::thread;

use parking_lot::Mutex;

use super::backtrace::Backtrace;
use super::relay::{self, Relay};
use crate::process::watching::backlog::Backlog;
use crate::process::watching::logs;
use crate::sandbox::Denial;
use crate::sandbox::linux::{Attempt, Judge, Plan};

#[derive(Debug)]
pub(in crate::process) struct SideChannels {
    pub(super) role: &'static str,
    /// A zygote has none.
    pub(super) plan: Option<Plan>,
    /// The directory that holds its scratch space, if it cannot mount one.
    pub(super) scratch: Option<PathBuf>,
    /// The launcher started it or its zygote, and so runs its warden.
    pub(super) is_launched: bool,
    pub(super) text: Mutex<relay::OutputPipe>,
    pub(super) relay: Arc<Mutex<Relay>>,
    pub(super) logs: Option<Arc<logs::Source>>,
    /// Where it ended, until that is printed. The outer `None` means that frames were not asked for,
    /// so any that the child sends are ignored.
    pub(super) backtrace: Option<Mutex<Option<Backtrace>>>,
    pub(super) blocked: OnceLock<Attempt>,
    /// The child is a keeper whose program has started.
    pub(super) keeps_a_program: AtomicBool,
}

impl SideChannels {
    pub(in crate::process) fn denial(&self) -> Option<Denial> {
        Some(Judge::on_a_host(self.plan.clone()?, true).denial(self.blocked.get()?))
    }

    /// Prints `backtrace` from a thread of its own. Naming its frames takes long, and neither a call
    /// with a timeout nor a broker must wait for that.
    pub(super) fn print_later(&self, backtrace: Backtrace) {
        let (role, relay, promise) = (self.role, self.relay.clone(), self.relay.lock().promise());
        let _ = thread::Builder::new().name("backtrace".into()).spawn(move || {
            if let Some(text) = backtrace.describe(role) {
                relay.lock().say(&text);
            }
            drop(promise);
        });
    }

    /// Passes on the last of what an ended child printed, and closes what it could keep open.
    pub(super) fn close(&self) {
        self.relay.lock().pass_on_rest(&mut self.text.lock());
        if let Some(logs) = &self.logs {
            logs.hang_up();
        }
    }

    pub(in crate::process) fn deliver(&self) -> Backlog {
        let is_far_behind = {
            let (mut relay, mut text) = (self.relay.lock(), self.text.lock());
            relay.pass_on_waiting(&mut text);
            relay.is_far_behind(&mut text)
        };
        if let Some(logs) = &self.logs {
            logs.deliver_waiting();
        }
        let backtrace = self.backtrace.as_ref().and_then(|slot| slot.lock().take());
        if let Some(text) = backtrace.and_then(|it| it.describe(self.role)) {
            self.relay.lock().say(&text);
        }
        if !is_far_behind {
            return Backlog::default();
        }
        let relay = self.relay.clone();
        Backlog::new(move |deadline| relay::wait_for_stderr(&relay, deadline))
    }
}
