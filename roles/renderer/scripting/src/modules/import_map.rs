//! Turns a module's specifier into a URL, by the HTML standard's import maps.

use std::collections::BTreeMap;

use serde::Deserialize;
use url::Url;

/// Where each specifier, or each prefix that ends in a slash, leads. `None` forbids it.
type Specifiers = BTreeMap<String, Option<Url>>;

#[derive(Debug, Default)]
pub(super) struct ImportMap {
    imports: Specifiers,
    /// By the URL of the importing module, or a prefix of it.
    scopes: BTreeMap<String, Specifiers>,
}

type WrittenSpecifiers = BTreeMap<String, Option<String>>;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Written {
    imports: WrittenSpecifiers,
    scopes: BTreeMap<String, WrittenSpecifiers>,
}

impl ImportMap {
    /// Adds what the earlier maps do not name.
    pub(super) fn merge(&mut self, json: &str, base: &Url) -> serde_json::Result<()> {
        let Written { imports, scopes } = serde_json::from_str(json)?;
        merge(&mut self.imports, imports, base);
        for (prefix, specifiers) in scopes {
            if let Ok(prefix) = base.join(&prefix) {
                merge(self.scopes.entry(prefix.into()).or_default(), specifiers, base);
            }
        }
        Ok(())
    }

    pub(super) fn resolve(&self, specifier: &str, importer: &Url) -> Option<Url> {
        let url = as_url(specifier, importer);
        let specifier = url.as_ref().map_or(specifier, Url::as_str);
        let scopes = matching(&self.scopes, importer.as_str()).map(|(_, scope)| scope);
        let Some((rest, target)) =
            scopes.chain([&self.imports]).find_map(|map| matching(map, specifier).next())
        else {
            return url;
        };
        let target = target.as_ref()?;
        match rest {
            "" => Some(target.clone()),
            _ => target.join(rest).ok().filter(|url| url.as_str().starts_with(target.as_str())),
        }
    }
}

fn merge(known: &mut Specifiers, written: WrittenSpecifiers, base: &Url) {
    for (specifier, target) in written {
        let target = target.and_then(|target| as_url(&target, base));
        known.entry(as_url(&specifier, base).map_or(specifier, String::from)).or_insert(target);
    }
}

/// The entries whose key is `text` or a directory of it, the longest first, each with the rest of
/// `text`.
fn matching<'a, T>(
    map: &'a BTreeMap<String, T>,
    text: &'a str,
) -> impl Iterator<Item = (&'a str, &'a T)> {
    let ends = [text.len()].into_iter().chain(text.rmatch_indices('/').map(|(slash, _)| slash + 1));
    ends.filter_map(|end| Some((&text[end..], map.get(&text[..end])?)))
}

/// `None` for a bare name, such as `react`.
fn as_url(specifier: &str, base: &Url) -> Option<Url> {
    let is_relative = ["/", "./", "../"].iter().any(|start| specifier.starts_with(start));
    Url::options().base_url(is_relative.then_some(base)).parse(specifier).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_narrowest_scope_the_longest_prefix_and_the_first_map_win() {
        let (mut map, base) = (ImportMap::default(), Url::parse("http://a/").unwrap());
        let first = r#"{"imports": {"x": "/1", "x/": "/2/", "x/y/": "/3/", "./old": "/4", "no": null},
            "scopes": {"/s/": {"x": "/5"}, "/s/t/": {"x": "/6"}}}"#;
        map.merge(first, &base).unwrap();
        map.merge(r#"{"imports": {"x": "/7", "z": "/8"}}"#, &base).unwrap();
        for (specifier, importer, path) in [
            ("x", "/", Some("/1")),
            ("x/a", "/", Some("/2/a")),
            ("x/y/a", "/", Some("/3/a")),
            ("../old", "/s/m", Some("/4")),
            ("x", "/s/m", Some("/5")),
            ("x", "/s/t/m", Some("/6")),
            ("z", "/s/m", Some("/8")),
            ("./plain", "/s/m", Some("/s/plain")),
            ("x/../a", "/", None),
            ("no", "/", None),
            ("bare", "/", None),
        ] {
            let url = map.resolve(specifier, &base.join(importer).unwrap());
            assert_eq!(url.as_ref().map(Url::path), path, "{specifier} from {importer}");
        }
    }
}
