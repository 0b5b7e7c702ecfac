//! Finds the cases and their marked mistakes, for the build script and the harness.
//!
//! A case is a program in which each illegal line is followed by its legal form:
//!
//! ```text
//! working.quit()?;
//! // twin: working.cancel()?;
//! ```
//!
//! A bare `// twin:` means that the twin leaves the line out.

use std::path::PathBuf;
use std::{fs, io};

/// Holds a directory for each group of cases. It is relative to the package.
pub(crate) const DIRECTORY: &str = "tests/cases";

const MARK: &str = "// twin:";

pub(crate) struct Case {
    pub path: PathBuf,
    pub source: String,
}

pub(crate) fn all() -> io::Result<Vec<Case>> {
    let mut cases = Vec::new();
    for group in fs::read_dir(DIRECTORY)? {
        for file in fs::read_dir(group?.path())? {
            let path = file?.path();
            if path.extension().is_some_and(|extension| extension == "rs") {
                cases.push(Case { source: fs::read_to_string(&path)?, path });
            }
        }
    }
    cases.sort_by(|one, other| one.path.cmp(&other.path));
    Ok(cases)
}

impl Case {
    /// The file's stem, which is unique across groups.
    pub(crate) fn name(&self) -> String {
        self.path.file_stem().unwrap_or_default().to_string_lossy().into_owned()
    }

    /// The number of each illegal line, counted from 1, and the code that replaces it.
    pub(crate) fn mistakes(&self) -> impl Iterator<Item = (usize, &str)> {
        let lines = self.source.lines().enumerate();
        lines.filter_map(|(above, line)| Some((above, line.trim_start().strip_prefix(MARK)?)))
    }
}
