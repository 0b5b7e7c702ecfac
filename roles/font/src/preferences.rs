//! Which family is best for a name or a character. The names resolve as Chromium's do on Linux.

use contracts::{Family, Generic};
use unicode_script::{Script, UnicodeScript};

// Families with the same metrics, the best first.
const TIMES: &[&str] = &["Times New Roman", "Liberation Serif", "Tinos"];
const ARIAL: &[&str] = &["Arial", "Liberation Sans", "Arimo"];
const COURIER: &[&str] = &["Courier New", "Liberation Mono", "Cousine"];
const ALIKE: [&[&str]; 5] =
    [TIMES, ARIAL, COURIER, &["Calibri", "Carlito"], &["Cambria", "Caladea"]];

/// The last word in the names of the regional CJK families.
const REGIONS: [&str; 5] = ["SC", "TC", "HK", "JP", "KR"];

/// The names to look for, the best first.
pub(crate) fn names(family: &Family) -> Vec<&str> {
    let name = match family {
        Family::Named(name) => name,
        Family::Generic(generic) => {
            return match generic {
                Generic::Serif => TIMES.into(),
                Generic::SansSerif => ARIAL.into(),
                Generic::Monospace => vec!["DejaVu Sans Mono", "Noto Sans Mono", "Liberation Mono"],
                Generic::Cursive => [&["Comic Sans MS"], TIMES].concat(),
                Generic::Fantasy => [&["Impact"], TIMES].concat(),
                Generic::SystemUi => vec!["Noto Sans", "DejaVu Sans", "Liberation Sans"],
            };
        }
    };
    let is = |other: &&str| other.eq_ignore_ascii_case(name);
    let older = [("Times", TIMES), ("Helvetica", ARIAL), ("Courier", COURIER)];
    let alike = older.into_iter().find(|(older, _)| is(older)).map(|(_, alike)| alike);
    let alike = alike.or_else(|| ALIKE.into_iter().find(|alike| alike.iter().any(is)));
    [&[name.as_str()], alike.unwrap_or_default()].concat()
}

/// What makes a family suit a character.
pub(crate) struct Preference {
    /// A word in the names of the families that are made for its script.
    pub script: String,
    region: &'static str,
}

impl Preference {
    pub(crate) fn new(character: char, language: &str) -> Self {
        let script = match (character.script(), character) {
            (Script::Han | Script::Hiragana | Script::Katakana | Script::Hangul, _)
            | (Script::Common, '\u{3000}'..='\u{33ff}' | '\u{ff00}'..='\u{ffef}') => "CJK",
            (Script::Common, '\u{1f000}'..) => "Emoji",
            (Script::Common, _) => "Symbols",
            (script, _) => script.full_name(),
        };
        Self { script: script.replace('_', " "), region: region(character, language) }
    }

    /// Lower is better. Of two names that are otherwise equal, the shorter is the plainer design.
    pub(crate) fn rank<'a>(&self, family: &'a str) -> impl Ord + use<'a> {
        let is_foreign = |word| word != self.region && REGIONS.contains(&word);
        (
            family.rsplit(' ').next().is_some_and(is_foreign),
            !family.contains(&self.script),
            !family.contains("Sans"),
            !family.starts_with("Noto"),
            family.len(),
            family,
        )
    }
}

/// Whose forms of the Han characters a reader of the language expects.
fn region(character: char, language: &str) -> &'static str {
    let language = language.to_ascii_lowercase();
    let tags: Vec<_> = language.split(['-', '_']).collect();
    let has = |tag| tags.contains(&tag);
    match (tags[0], character.script()) {
        ("ja", _) => "JP",
        ("ko", _) => "KR",
        ("zh", _) if has("hans") => "SC",
        ("zh", _) if has("hk") || has("mo") => "HK",
        ("zh", _) if has("tw") || has("hant") => "TC",
        ("zh", _) => "SC",
        (_, Script::Hiragana | Script::Katakana) => "JP",
        (_, Script::Hangul) => "KR",
        _ => "SC",
    }
}
