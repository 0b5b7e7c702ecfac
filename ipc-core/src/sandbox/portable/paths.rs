//! Follows the links in a policy's paths, as macOS and Windows see them.
//!
//! A child can change any name inside a write grant, so none of those may decide what the next child gets.

use std::io;
use std::path::{Path, PathBuf};

use crate::sandbox::Policy;

/// The most links on the way to one path, which is more than either system follows.
const MAX_LINKS: usize = 64;

/// A name on the way to a path, which a child may change.
struct Step {
    /// The outermost write grant that holds it.
    grant: PathBuf,
    #[cfg_attr(windows, expect(dead_code, reason = "nothing can be hidden there"))]
    is_link: bool,
}

pub(super) fn granted(path: &Path, policy: &Policy) -> io::Result<PathBuf> {
    let end = path.canonicalize().map_err(|error| {
        io::Error::new(error.kind(), format!("its policy grants {}: {error}", path.display()))
    })?;
    match changeable_steps(path, policy)?.iter().find(|step| !end.starts_with(&step.grant)) {
        None => Ok(end),
        Some(Step { grant, .. }) => Err(io::Error::other(format!(
            "the granted path {} leads out of {}, which a sandbox may change; if {} is meant, grant that",
            path.display(),
            grant.display(),
            end.display()
        ))),
    }
}

/// It need not exist yet.
#[cfg(unix)]
pub(super) fn hidden(path: &Path, policy: &Policy) -> io::Result<PathBuf> {
    fn end_of(path: &Path) -> io::Result<PathBuf> {
        path.canonicalize().or_else(|error| match path.parent().zip(path.file_name()) {
            Some((parent, name)) => Ok(end_of(parent)?.join(name)),
            None => Err(error),
        })
    }

    let end = end_of(&std::path::absolute(path)?)?;
    match changeable_steps(path, policy)?.iter().any(|step| step.is_link) {
        false => Ok(end),
        true => Err(io::Error::other(format!(
            "{} cannot be hidden: a sandbox may change a link on the way; hide {} instead",
            path.display(),
            end.display()
        ))),
    }
}

fn changeable_steps(path: &Path, policy: &Policy) -> io::Result<Vec<Step>> {
    let grants: Vec<PathBuf> =
        policy.writable.iter().filter_map(|it| Path::new(it).canonicalize().ok()).collect();
    let (mut pending, mut steps) = (vec![Path::new(".").join(path)], Vec::new());
    for _ in 0..MAX_LINKS {
        let Some(path) = pending.pop() else { return Ok(steps) };
        for name in path.ancestors().filter(|it| it.file_name().is_some()) {
            let Some(directory) = name.parent().and_then(|it| it.canonicalize().ok()) else {
                continue;
            };
            let target = name.read_link().ok();
            let holders = grants.iter().filter(|grant| directory.starts_with(grant));
            let is_link = target.is_some();
            steps.extend(holders.min().map(|grant| Step { grant: grant.clone(), is_link }));
            pending.extend(target.map(|target| directory.join(target)));
        }
    }
    Err(io::Error::other(format!("{} leads through too many links", path.display())))
}

#[cfg(all(test, unix))]
mod tests {
    use std::fs;
    use std::os::unix::fs::symlink;

    use super::*;

    #[test]
    fn a_link_that_a_child_may_change_neither_grants_nor_hides_anything_else() {
        let directory = tempfile::tempdir().unwrap();
        let at = |name: &str| directory.path().canonicalize().unwrap().join(name);
        ["home", "out/inner"].iter().for_each(|it| fs::create_dir_all(at(it)).unwrap());
        for (link, target) in [
            ("out/planted", "../home"),
            ("out/inner/up", ".."),
            ("shortcut", "out/planted"),
            ("own", "home"),
        ] {
            symlink(target, at(link)).unwrap();
        }
        let policy = Policy::minimal().write(at("out/inner")).write(at("out"));

        for path in ["out/planted", "shortcut", "out/inner/up/planted"] {
            let error = granted(&at(path), &policy).unwrap_err().to_string();
            assert!(error.contains("which a sandbox may change"), "{error}");
        }
        for (path, end) in [("own", "home"), ("out/../home", "home"), ("out/inner/up", "out")] {
            assert_eq!(granted(&at(path), &policy).unwrap(), at(end));
        }
        assert!(hidden(&at("out/inner/up/secret"), &policy).is_err());
        assert_eq!(hidden(&at("out/inner/secret"), &policy).unwrap(), at("out/inner/secret"));
        assert_eq!(hidden(&at("own/secret"), &policy).unwrap(), at("home/secret"));
    }
}
