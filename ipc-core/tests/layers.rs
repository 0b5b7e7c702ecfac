//! Each module of the library imports only those before it.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use proc_macro2::{TokenStream, TokenTree};

/// From the bottom up. `testing` and `private`, which only the outside calls, are above them all.
const LAYERS: [&str; 7] =
    ["sys", "wire", "transport", "session", "capability", "sandbox", "process"];

/// The names at the crate's root that `lib.rs` does not take from a layer: macros, and what they need.
const MACROS: [(&str, &str); 5] = [
    ("Protocol", "session"),
    ("__as_descriptor", "sys"),
    ("__register", "process"),
    ("register", "process"),
    ("sandboxed", "process"),
];

fn source() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("src")
}

fn files(directory: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(directory).unwrap().map(|entry| entry.unwrap().path());
    let paths = paths.flat_map(|path| if path.is_dir() { files(&path) } else { vec![path] });
    paths.filter(|path| path.extension().is_some_and(|extension| extension == "rs")).collect()
}

/// The first name in each path that `tree` stands for, which may be a list in braces.
fn first_names(tree: &TokenTree) -> Vec<String> {
    let TokenTree::Group(list) = tree else { return vec![tree.to_string()] };
    let trees: Vec<_> = list.stream().into_iter().collect();
    let paths = trees.split(|tree| tree.to_string() == ",");
    paths.filter_map(|path| Some(path.first()?.to_string())).collect()
}

/// The names that `code` takes from the crate's root, by `crate::` or by `depth` times `super::`.
///
/// A `pub use` only gives an item its public path, and a `$crate::` is the macro's user's import.
fn root_names(code: TokenStream, depth: usize) -> Vec<String> {
    let trees: Vec<_> = code.into_iter().collect();
    let texts: Vec<_> = trees.iter().map(ToString::to_string).collect();
    let texts: Vec<_> = texts.iter().map(String::as_str).collect();
    let climb = ["super", ":", ":"].repeat(depth);
    let mut names = Vec::new();
    for (at, tree) in trees.iter().enumerate() {
        let before = &texts[..at];
        let start =
            [&["crate", ":", ":"][..], &climb].into_iter().find_map(|it| before.strip_suffix(it));
        match (start, tree) {
            (Some([.., "pub", "use"] | [.., "$"]), _) => {}
            (Some(_), _) => names.extend(first_names(tree)),
            (None, TokenTree::Group(group)) => {
                let is_module = matches!(before, [.., "mod", _]);
                names.extend(root_names(group.stream(), depth + usize::from(is_module)));
            }
            (None, _) => {}
        }
    }
    names
}

/// The layer of each name at the crate's root.
fn homes() -> HashMap<String, usize> {
    let level = |layer: &str| LAYERS.iter().position(|known| *known == layer);
    let mut homes: HashMap<_, _> = (LAYERS.map(|layer| (layer, layer)).into_iter().chain(MACROS))
        .map(|(name, layer)| (name.to_owned(), level(layer).unwrap()))
        .collect();
    let root = fs::read_to_string(source().join("lib.rs")).unwrap();
    for export in root.split("\npub use ").skip(1) {
        let mut words =
            export.split(';').next().unwrap().split(|it: char| !it.is_alphanumeric() && it != '_');
        if let Some(level) = level(words.next().unwrap()) {
            homes.extend(words.map(|name| (name.to_owned(), level)));
        }
    }
    homes
}

/// What a file of the layer `level`, `depth` modules from the root, takes from above.
fn upward(code: &str, level: usize, depth: usize) -> Vec<String> {
    let (homes, mut names) = (homes(), root_names(code.parse().unwrap(), depth));
    let is_top = level == LAYERS.len() - 1;
    names.retain(|name| homes.get(name).map_or(!is_top, |&home| home > level));
    names
}

#[test]
fn no_module_imports_a_later_one() {
    let mut faults = Vec::new();
    for (level, layer) in LAYERS.into_iter().enumerate() {
        for file in files(&source().join(layer)).iter().filter(|it| !it.ends_with("tests.rs")) {
            let path = file.strip_prefix(source()).unwrap();
            let depth = path.components().count() - usize::from(path.ends_with("mod.rs"));
            let names = upward(&fs::read_to_string(file).unwrap(), level, depth);
            faults.extend(names.into_iter().map(|name| format!("{} uses {name}", path.display())));
        }
    }
    assert!(faults.is_empty(), "{faults:#?}");
}

#[test]
fn every_module_is_in_a_layer_or_above_them_all() {
    let mut others = files(&source());
    others.retain(|file| !LAYERS.iter().any(|layer| file.starts_with(source().join(layer))));
    others.sort();
    assert_eq!(
        others,
        ["guide.rs", "lib.rs", "private.rs", "testing.rs"].map(|name| source().join(name))
    );
}

#[test]
fn each_way_of_importing_upward_is_seen() {
    let code = "
        use crate::session::Link;
        use crate::{Untrusted, Error, sys::Handle};
        use super::super::transport::Spin;
        fn f() { crate::__private::g(); }
        mod tests { use super::super::super::process::Pool; use super::super::frame; }
        pub use crate::process::doctor;
    ";
    assert_eq!(upward(code, 1, 2), ["session", "Error", "transport", "__private", "process"]);
}
