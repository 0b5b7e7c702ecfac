//! Where a system keeps its own files.

use std::path::Path;

/// Those of `paths` that this system has. The list may hold the paths of several systems.
///
/// Another system's path is a relative one here, and so anyone may have made it: on Windows,
/// `/etc/ssl` is a directory on whichever drive is current.
pub fn installed<'a>(paths: &[&'a str]) -> impl Iterator<Item = &'a Path> {
    paths.iter().map(|&path| Path::new(path)).filter(|path| path.is_absolute() && path.exists())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_that_is_not_absolute_is_never_the_systems() {
        let here = env!("CARGO_MANIFEST_DIR");
        assert!(Path::new("src").exists());
        assert!(installed(&["src", here, "/no/such/directory"]).eq([here]));
    }
}
