//! What one call needs beyond its arguments' bytes: from its signature, its `&Call` and its directories.

use std::ops::Deref;

use super::super::call::Call;
use crate::capability::directory::{Directories, Directory};
use crate::process::pooling::blocking::Waiter;
use crate::sandbox::Policy;

/// What stays in the child after a call has returned.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Makes {
    /// The result is a value.
    Nothing,
    /// An object that borrows nothing.
    Object,
    /// An object that borrows from the one whose method it is.
    Borrower,
    /// An iterator or a stream.
    Items,
}

/// The options of one call.
#[derive(Debug)]
pub struct Options {
    pub(super) waiter: Waiter,
    /// It passes callbacks that are at hand during this call alone.
    pub(super) is_lending: bool,
    pub(super) makes: Makes,
    pub(super) call: Option<Call>,
    pub(super) directories: Vec<Directory>,
}

impl Options {
    /// Those that a signature sets.
    #[inline]
    pub fn new(is_async: bool, is_lending: bool, makes: Makes) -> Self {
        let waiter = if is_async { Waiter::Task } else { Waiter::Thread };
        Self { waiter, is_lending, makes, call: None, directories: Vec::new() }
    }

    /// The call's policy, if it has rights of its own. `usual` gives the function's.
    #[inline]
    pub(super) fn policy(&self, usual: impl FnOnce() -> Policy) -> Option<Policy> {
        let given = self.call.as_ref().and_then(|call| call.policy.as_deref());
        if given.is_none() && self.directories.is_empty() {
            return None;
        }
        let grant = |policy: Policy, directory: &Directory| match directory.is_writable {
            // It may write any number of files there, so the default limit on one's size protects nothing.
            true => Policy::minimal().max_file_size(u64::MAX).and(policy).write(&directory.path),
            false => policy.read(&directory.path),
        };
        Some(self.directories.iter().fold(given.cloned().unwrap_or_else(usual), grant))
    }
}

/// Finds the options in an argument by its type. The choice is made by auto-deref, as in
/// [`Via`](crate::wire::codec::Via). `IS_OF_METHOD` says that the process is already running.
#[derive(Debug)]
pub struct OptionsIn<'a, T, const IS_OF_METHOD: bool>(pub &'a T);

impl<const IS_OF_METHOD: bool> OptionsIn<'_, &Call, IS_OF_METHOD> {
    /// Adds the `Call`.
    pub fn add_to<Same>(&self, options: &mut Options) {
        options.call = Some(Call::clone(self.0));
    }
}

impl<const IS_OF_METHOD: bool> OptionsIn<'_, Option<&Call>, IS_OF_METHOD> {
    /// Adds the `Call`, if there is one.
    pub fn add_to<Same>(&self, options: &mut Options) {
        options.call = self.0.cloned().or(options.call.take());
    }
}

impl<T: Directories> OptionsIn<'_, T, false> {
    /// Adds the directories.
    pub fn add_to<Same>(&self, options: &mut Options) {
        self.0.list(&mut options.directories);
    }
}

impl<T: Directories> OptionsIn<'_, T, true> {
    /// Fails to compile. It takes `T` again, so that the error points to the user's type.
    pub fn add_to<Same: ForMethod>(&self, _: &mut Options) {}
}

/// No type has this trait. It exists for its compile error.
#[diagnostic::on_unimplemented(
    message = "an object's rights are fixed when it is made; pass `{Self}` to its constructor",
    label = "a method cannot take a directory",
    note = "a method can take a file, a reader or a writer"
)]
pub trait ForMethod {}

/// The second choice, for any other argument.
#[derive(Debug)]
pub struct NoOptions;

impl<T, const IS_OF_METHOD: bool> Deref for OptionsIn<'_, T, IS_OF_METHOD> {
    type Target = NoOptions;

    #[inline]
    fn deref(&self) -> &NoOptions {
        &NoOptions
    }
}

impl NoOptions {
    /// Adds nothing.
    #[inline]
    pub fn add_to<Same>(&self, _: &mut Options) {}
}
