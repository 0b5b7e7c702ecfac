//! Which job each name in a batch's directory belongs to, so that no picture is lost to another.
//! Names are told apart as a file system that ignores case does. A batch may run for weeks, so it
//! keeps only two hashes for each.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::num::NonZeroU64;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};

use super::Input;
use super::format::Format;

#[derive(Default)]
pub(super) struct Names {
    /// The hash of each name, and of the id of its job if that has one.
    owners: HashMap<u64, Option<NonZeroU64>>,
    /// The hashes of the names whose jobs may still be running.
    running: Vec<Weak<u64>>,
    hasher: RandomState,
}

/// While this lives, a name is taken even though its file does not exist yet.
pub(super) struct Claim {
    _name: Arc<u64>,
}

impl Names {
    /// A name after the input, which no job has had.
    pub(super) fn suggest(&self, input: &Input, format: Format) -> PathBuf {
        let (mut stem, number) = (input.stem(), self.owners.len() + 1);
        loop {
            let name = PathBuf::from(format!("{stem}.{}", format.extension()));
            if !self.owners.contains_key(&self.hash(&name)) {
                return name;
            }
            stem = format!("{stem}-{number}");
        }
    }

    /// `None` if that could lose the picture of an earlier job that does not have this `id`, which
    /// is JSON.
    pub(super) fn claim(
        &mut self,
        name: &Path,
        id: Option<&str>,
        file_exists: impl FnOnce() -> bool,
    ) -> Option<Claim> {
        let id = id.filter(|id| *id != "null");
        let (name, id) =
            (self.hash(name), id.and_then(|id| NonZeroU64::new(self.hasher.hash_one(id))));
        let is_anothers = self.owners.get(&name).is_some_and(|owner| id.is_none() || *owner != id);
        self.running.retain(|claim| claim.strong_count() > 0);
        let is_running = self.running.iter().filter_map(Weak::upgrade).any(|it| *it == name);
        // The file is looked for last, since a job that has just ended has written it by then.
        if is_anothers && (is_running || file_exists()) {
            return None;
        }
        self.owners.insert(name, id);
        let name = Arc::new(name);
        self.running.push(Arc::downgrade(&name));
        Some(Claim { _name: name })
    }

    fn hash(&self, name: &Path) -> u64 {
        self.hasher.hash_one(name.to_string_lossy().to_lowercase())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_input_gets_a_plain_name_of_its_own() {
        let inputs = [
            "a/Index.html",
            "b/index.html",
            "index-2",
            "http://me:pw@a.example/x/../y/z?q",
            "..",
            ".x",
        ];
        let mut names = Names::default();
        let given = inputs.map(|input| {
            let name = names.suggest(&Input::parse(input.into()).unwrap(), Format::Png);
            names.claim(&name, None, || true).unwrap();
            name
        });
        let expected = ["Index", "index-2", "index-2-3", "a.example-y-z", "page", "x"];
        assert_eq!(given, expected.map(|it| PathBuf::from(format!("{it}.png"))));
    }

    #[test]
    fn a_name_is_kept_from_other_jobs_while_its_job_runs_or_its_file_exists() {
        let mut names = Names::default();
        let mut claim = |name: &str, id, exists| names.claim(name.as_ref(), id, || exists);
        let first = claim("a.png", Some("1"), true).expect("an earlier run's file is replaced");
        assert!(claim("A.png", Some("2"), false).is_none());
        assert!(claim("a.png", Some("1"), false).is_some());
        drop(first);
        assert!(claim("a.png", Some("2"), true).is_none());
        assert!(claim("a.png", None, true).is_none());
        assert!(claim("a.png", Some("null"), false).is_some());
        assert!(claim("a.png", Some("null"), true).is_none());
    }
}
