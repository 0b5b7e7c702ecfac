//! The fonts beneath some directories.
//!
//! Parsing every file takes as long as laying out a small page. So a question first goes to the
//! files whose names suggest an answer, and only then to the rest. No file is parsed twice.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use contracts::{Family, FontFile, FontMetrics, FontStyle, installed};
use fontdb::{Database, FaceInfo, ID, Query, Source, Style, Weight};
use skrifa::instance::{LocationRef, Size};
use skrifa::raw::tables::cmap::Cmap;
use skrifa::raw::{FontData, FontRead, TableProvider};
use skrifa::{FontRef, GlyphId, MetadataProvider, Tag};
use walkdir::WalkDir;

use crate::preferences::{self, Preference};

const EXTENSIONS: [&str; 4] = ["ttf", "otf", "ttc", "otc"];

/// Letters of a family's name that its files' names are likely to have, as `cour.ttf` does.
const STEM: usize = 4;

/// A face that the painter can draw.
pub(crate) struct Found {
    pub family: String,
    pub path: PathBuf,
    pub length: u32,
    pub index: u32,
    pub metrics: FontMetrics,
}

pub(crate) struct Catalogue {
    /// The files that are not in `faces` yet, each as its normalised name and its path.
    unread: Vec<(String, PathBuf)>,
    faces: Database,
    /// The `cmap` table of each face that has been a candidate for fallback.
    character_maps: HashMap<ID, Vec<u8>>,
}

impl Catalogue {
    /// Lists the files, and opens none.
    pub(crate) fn new(directories: &[&str]) -> Self {
        let walk = |directory| WalkDir::new(directory).follow_links(true).sort_by_file_name();
        let unread = (installed(directories).flat_map(walk).flatten())
            .filter(|entry| entry.file_type().is_file())
            .map(|entry| (squeeze(&entry.file_name().to_string_lossy()), entry.into_path()))
            .filter(|(name, _)| EXTENSIONS.iter().any(|extension| name.ends_with(extension)))
            .collect();
        Self { unread, faces: Database::new(), character_maps: HashMap::new() }
    }

    /// The best face of the family, or of one that stands in for it.
    pub(crate) fn find(&mut self, family: &Family, style: FontStyle) -> Option<Found> {
        let names = preferences::names(family);
        let likely = names.iter().find_map(|name| {
            self.read_files_named(&stem(name));
            self.named(name, style)
        });
        likely.or_else(|| {
            self.read_files_named("");
            names.iter().find_map(|name| self.named(name, style))
        })
    }

    /// The best face that has the character.
    pub(crate) fn fall_back(
        &mut self,
        character: char,
        language: &str,
        style: FontStyle,
    ) -> Option<Found> {
        let preference = Preference::new(character, language);
        [&*preference.script, ""].into_iter().find_map(|word| {
            self.read_files_named(&squeeze(word));
            let families = self.faces.faces().filter_map(family_of);
            let families: BTreeSet<_> = families.filter(|family| family.contains(word)).collect();
            let mut families: Vec<_> = families.into_iter().map(str::to_owned).collect();
            families.sort_by(|one, other| preference.rank(one).cmp(&preference.rank(other)));
            // A bold or italic face may lack what the regular one has.
            families.iter().find_map(|family| {
                [style, FontStyle::default()].into_iter().find_map(|style| {
                    let face = self.best_face(family, style)?;
                    self.has(face, character).then(|| self.describe(face))?
                })
            })
        })
    }

    fn read_files_named(&mut self, part: &str) {
        for (_, path) in self.unread.extract_if(.., |(name, _)| name.contains(part)) {
            // A file that cannot be read has no faces.
            let _ = self.faces.load_font_file(path);
        }
    }

    fn named(&self, name: &str, style: FontStyle) -> Option<Found> {
        let mut names = self.faces.faces().flat_map(|face| &face.families);
        let (name, _) = names.find(|(known, _)| known.eq_ignore_ascii_case(name))?;
        self.describe(self.best_face(name, style)?)
    }

    fn best_face(&self, family: &str, style: FontStyle) -> Option<ID> {
        self.faces.query(&Query {
            families: &[fontdb::Family::Name(family)],
            weight: Weight(style.weight),
            style: if style.is_italic { Style::Italic } else { Style::Normal },
            ..Query::default()
        })
    }

    fn has(&mut self, face: ID, character: char) -> bool {
        let copy = |bytes: &[u8], index| {
            let table = FontRef::from_index(bytes, index).ok()?.table_data(Tag::new(b"cmap"))?;
            Some(table.as_bytes().to_vec())
        };
        let read = || self.faces.with_face_data(face, copy).flatten().unwrap_or_default();
        let table = self.character_maps.entry(face).or_insert_with(read);
        let map = Cmap::read(FontData::new(table)).ok().and_then(|map| map.best_subtable());
        let glyph = map.and_then(|(_, _, map)| map.map_codepoint(character));
        glyph.is_some_and(|glyph| glyph != GlyphId::NOTDEF)
    }

    fn describe(&self, face: ID) -> Option<Found> {
        let info = self.faces.face(face)?;
        let Source::File(path) = &info.source else { return None };
        self.faces.with_face_data(face, |bytes, index| read(info, path, bytes, index))?
    }
}

fn read(info: &FaceInfo, path: &Path, bytes: &[u8], index: u32) -> Option<Found> {
    let length =
        u32::try_from(bytes.len()).ok().filter(|&length| length <= FontFile::MAX_LENGTH)?;
    let font = FontRef::from_index(bytes, index).ok()?;
    let has_outlines = font.glyf().is_ok() || font.cff().is_ok() || font.cff2().is_ok();
    // Of faces that have only bitmaps, the renderer draws those in colour.
    let can_be_drawn = has_outlines || font.cbdt().is_ok() || font.sbix().is_ok();
    let metrics = font.metrics(Size::new(1.0), LocationRef::default());
    let metrics = FontMetrics {
        ascent: metrics.ascent,
        descent: -metrics.descent,
        line_gap: metrics.leading,
    };
    let family = family_of(info)?.to_owned();
    can_be_drawn.then(|| Found { family, path: path.to_owned(), length, index, metrics })
}

/// The English name, if there is one.
fn family_of(face: &FaceInfo) -> Option<&str> {
    face.families.first().map(|(name, _)| name.as_str())
}

/// What the names of a family's files are likely to have in them.
fn stem(family: &str) -> String {
    match squeeze(family) {
        // Noto has hundreds of files, and names them strictly.
        noto if noto.starts_with("noto") => noto + "-",
        other => other.chars().take(STEM).collect(),
    }
}

fn squeeze(name: &str) -> String {
    name.to_lowercase().replace([' ', '_'], "")
}
