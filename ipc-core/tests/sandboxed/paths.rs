//! Paths that are not UTF-8, as arguments and results.

use std::borrow::Cow;
use std::collections::HashMap;
use std::path::{Path, PathBuf};

use ipc_core::sandboxed;
use serde::{Deserialize, Serialize};

use crate::assert_mentions;

#[path = "../support/raw_path.rs"]
mod raw_path;
use raw_path::raw_path;

#[derive(Serialize, Deserialize)]
struct Borrowed<'a> {
    #[serde(borrow)]
    path: &'a Path,
}

#[sandboxed]
fn borrowed(
    plain: &Path,
    optional: Option<&Path>,
    owned: &[PathBuf],
    references: &[&Path],
    cow: Cow<'_, Path>,
    field: Borrowed<'_>,
) -> Vec<PathBuf> {
    [plain, optional.unwrap(), &owned[0], references[0], &cow, field.path].map(Into::into).into()
}

#[test]
fn a_borrowed_path_arrives_unchanged() {
    let owned = [raw_path()];
    let path = owned[0].as_path();
    let arrived = borrowed(path, Some(path), &owned, &[path], path.into(), Borrowed { path });
    assert_eq!(arrived.unwrap(), [path; 6]);
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
enum Entry {
    Link { target: Box<Path> },
}

#[sandboxed]
fn link(name: PathBuf, target: Box<Path>) -> HashMap<PathBuf, Entry> {
    [(name, Entry::Link { target })].into()
}

#[test]
fn an_owned_path_comes_back_unchanged_in_serde_data() {
    let entries = link(raw_path(), raw_path().into()).unwrap();
    assert_eq!(entries, [(raw_path(), Entry::Link { target: raw_path().into() })].into());
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(untagged)]
enum Found {
    File { path: PathBuf },
}

#[sandboxed]
fn find(path: PathBuf) -> Found {
    Found::File { path }
}

#[test]
fn a_result_that_cannot_carry_it_fails_with_the_remedy() {
    assert_mentions(find(raw_path()).unwrap_err(), "hold it there as an `OsString`");
}
