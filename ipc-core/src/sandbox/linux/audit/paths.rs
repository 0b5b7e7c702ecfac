//! Keeps the paths that an audited child has used, and tells which of them need a grant.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use nix::libc;

use super::uses::{self, Use};
use crate::sandbox::Policy;
use crate::sandbox::linux::advice::Judge;
use crate::sandbox::linux::attempt::{Attempt, Purpose};
use crate::sandbox::linux::plan::{Access, Files, Plan};
use crate::sandbox::linux::view::{OWN_PROCESS, Scratch, View};
use crate::sandbox::policy::Grant;
use crate::sandbox::right::Right;

/// The directories that a tolerant child has its own of. In audit mode it gets the host's.
const STOOD_IN_FOR: [&str; 2] = ["/tmp", "/dev/shm"];

/// What a command has of its own, where its view is mounted.
const MADE_UP: [&str; 4] = ["/proc", "/etc/passwd", "/etc/group", "/etc/hosts"];

#[derive(Debug)]
pub(super) struct Paths {
    /// The given plan, without the paths that its policy names.
    bare: Plan,
    files: Files,
    /// What that plan gives.
    implied: View,
    /// The path rights of the given policy, each with what it covers.
    given: Vec<(Right, Use)>,
    /// The child's scratch directory, and all that it has made in `/tmp` and its like.
    own: Vec<PathBuf>,
    /// Whether it has used what a command lacks on a host without namespaces.
    pub rests_on_mounts: bool,
    uses: BTreeSet<Use>,
    /// The names with links in them by which it reached some of those.
    names: BTreeSet<(PathBuf, Use)>,
}

impl Paths {
    pub(super) fn new(judge: &Judge, scratch: Option<&Path>) -> Self {
        let (mut given, mut others) = (Vec::new(), Vec::new());
        for right in judge.plan.policy.rights() {
            match granted_by(&right) {
                Some((path, access)) => {
                    given.extend(Use::new(Some(access), path).map(|it| (right, it)))
                }
                None if matches!(right, Right::Grant(Grant::Hidden(_))) => {}
                None => others.push(right),
            }
        }
        let bare = Plan { policy: Policy::minimal().with(others), ..judge.plan.clone() };
        Self {
            implied: view_of(&bare),
            bare,
            files: judge.footing.files,
            given,
            own: Vec::from_iter(scratch.map(Path::to_owned)),
            rests_on_mounts: false,
            uses: BTreeSet::new(),
            names: BTreeSet::new(),
        }
    }

    pub(super) fn count(&self) -> usize {
        self.uses.len() + self.names.len() + self.own.len()
    }

    /// Whether the child has this with no grant, or as a file of its own making.
    pub(super) fn is_implied(&mut self, attempt: &Attempt, used: &Use) -> bool {
        if used.is_in(&self.implied) || self.is_own(&used.path) {
            self.rests_on_mounts |= self.bare.is_program()
                && used.path.starts_with(OWN_PROCESS)
                && self.bare.is_tolerant();
            return true;
        }
        let has_stand_ins = self.bare.is_tolerant() && self.files != Files::Guarded;
        let is_made_up = self.bare.is_program()
            && self.files == Files::Mounted
            && used.access <= Some(Access::Read)
            && MADE_UP.iter().any(|it| used.path.starts_with(it));
        let is_stood_in_for = has_stand_ins && STOOD_IN_FOR.iter().any(|it| used.path == **it);
        let makes = |purpose| match purpose {
            Purpose::Open { flags } => flags & libc::O_CREAT != 0,
            purpose => purpose != Purpose::Change && used.access == Some(Access::Write),
        };
        if is_stood_in_for && attempt.purpose().is_some_and(makes) {
            let (new, old): (Vec<_>, Vec<_>) =
                attempt.paths.iter().partition(|it| it.symlink_metadata().is_err());
            // To remove or rename one of the user's files there takes a grant.
            if old.iter().any(|path| path.parent() == Some(&used.path) && !self.is_own(path)) {
                return false;
            }
            self.own.extend(new.into_iter().cloned());
        }
        self.rests_on_mounts |=
            self.bare.is_program() && used.access.is_some() && (is_stood_in_for || is_made_up);
        is_stood_in_for || is_made_up
    }

    /// Whether it writes the child's own entry of `/proc`, where a grant of the file has no effect.
    pub(super) fn is_read_only_for_good(&self, used: &Use) -> bool {
        self.bare.has_software()
            && used.access > Some(Access::Read)
            && used.path.starts_with(OWN_PROCESS)
    }

    pub(super) fn is_own(&self, path: &Path) -> bool {
        self.own.iter().any(|own| path.starts_with(own))
    }

    /// The files that it has left in `/tmp`, which a sandbox would not keep.
    pub(super) fn left_behind(&self) -> impl Iterator<Item = &PathBuf> {
        let is_shared =
            |path: &&PathBuf| STOOD_IN_FOR.iter().any(|it| path.parent() == Some(it.as_ref()));
        self.own.iter().filter(is_shared).filter(|path| path.is_file())
    }

    pub(super) fn given_right_for(&self, used: &Use) -> Option<&Right> {
        self.given.iter().find(|(_, granted)| granted.covers(used)).map(|(right, _)| right)
    }

    /// Returns whether no earlier use covers it.
    pub(super) fn add(&mut self, used: Use) -> bool {
        let is_new = !self.uses.iter().any(|earlier| earlier.covers(&used) || *earlier == used);
        self.uses.insert(used);
        is_new
    }

    /// Notes that `used` was reached by `name`.
    pub(super) fn add_name(&mut self, name: &Path, used: &Use) {
        let name = if used.access == Some(Access::Write) && used.path.is_dir() && !name.is_dir() {
            name.parent().unwrap_or(name)
        } else {
            name
        };
        if name != used.path
            && !self.implied.has_the_links_of(name)
            && name.canonicalize().is_ok_and(|it| it == used.path)
        {
            self.names.insert((name.into(), used.clone()));
        }
    }

    /// The rights that give all that was used.
    pub(super) fn rights(&self) -> Vec<Right> {
        let mut rights: Vec<_> =
            self.uses.iter().filter_map(|it| self.given_right_for(it)).cloned().collect();
        let rest = self.uses.iter().filter(|it| self.given_right_for(it).is_none()).cloned();
        let (seen, opened): (Vec<_>, Vec<_>) =
            uses::summarize(rest).into_iter().partition(|it| it.access.is_none());
        rights.extend(opened.iter().map(Use::right));

        // A directory above a grant exists without one of its own, and so do a grant's links.
        let mut view = self.view_with(&rights);
        for used in seen.iter().rev() {
            if !view.shows(&used.path) {
                rights.push(used.right());
                view = self.view_with(&rights);
            }
        }
        for (name, used) in &self.names {
            if !view.has_the_links_of(name) {
                rights.retain(|right| *right != used.right());
                rights.push(Use { path: name.clone(), ..used.clone() }.right());
                view = self.view_with(&rights);
            }
        }
        rights
    }

    pub(super) fn view_with(&self, rights: &[Right]) -> View {
        // What the child has removed since cannot be looked up.
        let exists = |right: &&Right| granted_by(right).is_none_or(|(path, _)| path.exists());
        let policy = self.bare.policy.clone().with(rights.iter().filter(exists).cloned());
        view_of(&Plan { policy, ..self.bare.clone() })
    }
}

/// The path that a right grants by name, if it does.
pub(super) fn granted_by(right: &Right) -> Option<(&Path, Access)> {
    match right {
        Right::Read(path) => Some((path.as_ref(), Access::Read)),
        Right::Write(path) => Some((path.as_ref(), Access::Write)),
        Right::Grant(Grant::Listing(path)) => Some((path.as_ref(), Access::List)),
        _ => None,
    }
}

fn view_of(plan: &Plan) -> View {
    let here = std::env::current_dir().unwrap_or_default();
    View::of(plan, Scratch::None, &here, &here).unwrap_or_default()
}
