//! Prints the public API of `ipc-core` and `engine`, from the directory of their rustdoc JSON.
//!
//! Each line is one promise, worded so that additions and moves between private modules keep it.

use std::collections::{BTreeSet, HashMap};
use std::error::Error;
use std::path::Path;
use std::{env, fs, iter};

use public_api::tokens::Token;
use public_api::{Builder, PublicItem};
use rustdoc_types::{
    Attribute, Crate, FORMAT_VERSION, Id, Item, ItemEnum, StructKind, VariantKind, Visibility,
};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// Traits that the compiler implements, and that no stable program can name.
const UNSTABLE_TRAITS: [&str; 3] = ["Freeze", "StructuralPartialEq", "UnsafeUnpin"];

fn main() -> Result<()> {
    let directory = env::args_os().nth(1).ok_or("usage: list-api DIRECTORY")?;
    let list = |name| list_crate(&Path::new(&directory).join(name).with_extension("json"));
    let mut lines = list("ipc_core")?;
    lines.extend(list("engine")?);

    // `contracts` is private to the engine, but for the types that `engine` re-exports.
    let is_reexported =
        |name: &str| lines.contains(&format!("pub use engine::{name} = contracts::{name}"));
    let mut reexported = list("contracts")?;
    reexported.retain(|line| {
        let names = contracts_names(line);
        !names.is_empty() && names.into_iter().all(is_reexported)
    });
    for line in lines.union(&reexported) {
        println!("{line}");
    }
    Ok(())
}

fn list_crate(json: &Path) -> Result<BTreeSet<String>> {
    let unreadable = |error| format!("{} needs format {FORMAT_VERSION}: {error}", json.display());
    let krate: Crate = serde_json::from_slice(&fs::read(json)?).map_err(unreadable)?;
    let api = Builder::from_rustdoc_json(json).omit_blanket_impls(true).build()?;
    let parents: HashMap<_, _> = api.items().map(|it| (it.id(), it.parent_id())).collect();
    let mut lines = BTreeSet::new();
    for public in api.items() {
        // Rustdoc includes a private module that shares its name with a re-exported function.
        let mut ancestors = iter::successors(Some(public.id()), |id| *parents.get(id)?);
        if ancestors.any(|id| krate.index.get(&id).is_some_and(is_private_module)) {
            continue;
        }
        let item = &krate.index[&public.id()];
        let mut line = render(public, &krate);
        if let ItemEnum::Impl(block) = &item.inner
            && let Some(name) = &block.trait_
            && (block.is_negative || UNSTABLE_TRAITS.contains(&name.path.as_str()))
        {
            continue;
        }
        if let ItemEnum::Use(import) = &item.inner
            && let Some(origin) = import.id.and_then(|id| krate.paths.get(&id))
            && let [crate_name, .., name] = &origin.path[..]
        {
            line += &format!(" = {crate_name}::{name}");
        }
        if let Some(members) = closed_members(item, &krate) {
            let names = members.iter().filter_map(|id| krate.index.get(id)?.name.as_deref());
            let names = Vec::from_iter(BTreeSet::from_iter(names));
            lines.insert(format!("{line} has exactly {{{}}}", names.join(", ")));
        }
        lines.insert(line);
    }
    Ok(lines)
}

/// Shortens each path to its crate and item, except the public path that the line declares.
fn render(public: &PublicItem, krate: &Crate) -> String {
    let mut is_declared_path = krate.paths.contains_key(&public.id())
        || matches!(krate.index[&public.id()].inner, ItemEnum::Use(_));
    let tokens = Vec::from_iter(public.tokens());
    let is_separator = |at: usize| tokens.get(at).is_some_and(|token| token.text() == "::");
    let mut line = String::new();
    let mut at = 0;
    while let Some(token) = tokens.get(at) {
        let follows_separator = at > 0 && is_separator(at - 1);
        let is_module =
            matches!(token, Token::Identifier(name) if name.starts_with(char::is_lowercase));
        if is_module && follows_separator && is_separator(at + 1) && !is_declared_path {
            at += 2;
            continue;
        }
        if follows_separator && !is_separator(at + 1) {
            is_declared_path = false;
        }
        line += token.text();
        at += 1;
    }
    // How many private fields a tuple struct has is no promise.
    match line.split_once("(_") {
        Some((head, fields)) if head.contains("pub struct ") && !fields.contains("pub ") => {
            head.to_owned()
        }
        _ => line,
    }
}

fn is_private_module(item: &Item) -> bool {
    matches!(item.inner, ItemEnum::Module(_)) && item.visibility != Visibility::Public
}

/// The variants, fields or required trait items of `item`, if one more would break a program.
fn closed_members(item: &Item, krate: &Crate) -> Option<Vec<Id>> {
    if item.attrs.contains(&Attribute::NonExhaustive) {
        return None;
    }
    match &item.inner {
        ItemEnum::Enum(it) => Some(it.variants.clone()),
        ItemEnum::Struct(it) => match &it.kind {
            StructKind::Unit => Some(Vec::new()),
            StructKind::Tuple(fields) => fields.iter().copied().collect(),
            StructKind::Plain { fields, has_stripped_fields } => {
                (!has_stripped_fields).then(|| fields.clone())
            }
        },
        ItemEnum::Variant(it) => match &it.kind {
            VariantKind::Struct { fields, .. } => Some(fields.clone()),
            VariantKind::Plain | VariantKind::Tuple(_) => None,
        },
        ItemEnum::Trait(it) => {
            Some(it.items.iter().copied().filter(|id| is_required(&krate.index[id])).collect())
        }
        _ => None,
    }
}

fn is_required(item: &Item) -> bool {
    match &item.inner {
        ItemEnum::Function(function) => !function.has_body,
        ItemEnum::AssocConst { value, .. } => value.is_none(),
        _ => true,
    }
}

/// The name after each `contracts::` in `line`.
fn contracts_names(line: &str) -> Vec<&str> {
    let ends_name = |character: char| !character.is_alphanumeric() && character != '_';
    line.split("contracts::").skip(1).filter_map(|rest| rest.split(ends_name).next()).collect()
}
