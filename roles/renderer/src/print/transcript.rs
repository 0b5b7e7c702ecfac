//! The text that glyphs stand for. A drawing has only the glyphs, and a PDF needs both.

use std::collections::HashMap;
use std::ops::Range;

use anyrender::recording::GlyphRunCommand;
use blitz_dom::BaseDocument;
use blitz_dom::node::TextBrush;
use icu_properties::CodePointSetData;
use icu_properties::props::DefaultIgnorableCodePoint;
use parley::Run;
use peniko::FontData;
use skrifa::{FontRef, MetadataProvider};

use crate::mends::lines_of;

/// A font's file, and its index in that.
pub(super) type FaceId = (u64, u32);

pub(super) fn face_id(font: &FontData) -> FaceId {
    (font.data.id(), font.index)
}

/// Some glyphs' text, and the part of it that each stands for. An empty part is nothing to show.
#[derive(Clone, Default)]
pub(super) struct Spelling {
    pub(super) text: String,
    pub(super) parts: Vec<Range<usize>>,
}

impl Spelling {
    fn push(&mut self, text: &str, glyphs: usize) {
        let start = self.text.len();
        // Mends steer layout with such characters, which have the glyph of a space.
        if !text.chars().all(|it| CodePointSetData::new::<DefaultIgnorableCodePoint>().contains(it))
        {
            self.text.push_str(if text.trim().is_empty() { " " } else { text });
        }
        self.parts.extend(std::iter::repeat_n(start..self.text.len(), glyphs));
    }
}

#[derive(Default)]
pub(crate) struct Transcript {
    /// One glyph can stand for several texts, so a whole run is looked up first.
    runs: HashMap<(FaceId, Vec<u32>), Spelling>,
    /// For what is no whole run of a paragraph, such as a list's marker or a line that is cut short.
    glyphs: HashMap<(FaceId, u32), String>,
    /// Each face's own table of characters, read backwards once a glyph is not otherwise known.
    tables: HashMap<FaceId, HashMap<u32, char>>,
}

impl Transcript {
    pub(crate) fn read(&mut self, document: &BaseDocument) {
        for (_, node) in document.tree().iter() {
            let paragraph = lines_of(node).map(|it| (&it.layout, it.text.as_str()));
            let editor = node.element_data().and_then(|it| Some(&it.text_input_data()?.editor));
            let field = editor.and_then(|it| Some((it.try_layout()?, it.raw_text())));
            for (layout, text) in paragraph.into_iter().chain(field) {
                layout
                    .lines()
                    .for_each(|line| line.runs().for_each(|run| self.read_run(&run, text)));
            }
        }
    }

    fn read_run(&mut self, run: &Run<'_, TextBrush>, text: &str) {
        let mut clusters = Vec::<(u16, Vec<u32>, Range<usize>)>::new();
        for cluster in run.clusters() {
            let glyphs = Vec::from_iter(cluster.glyphs().map(|it| it.id));
            match clusters.last_mut() {
                Some((.., range)) if cluster.is_ligature_continuation() => {
                    range.end = cluster.text_range().end;
                }
                _ if glyphs.is_empty() => {}
                _ => clusters.push((cluster.style_index(), glyphs, cluster.text_range())),
            }
        }
        if run.is_rtl() {
            clusters.reverse();
        }
        // Each style's glyphs are drawn as a run of their own.
        for styled in clusters.chunk_by(|a, b| a.0 == b.0) {
            let (mut ids, mut spelling) = (Vec::new(), Spelling::default());
            for (_, glyphs, range) in styled {
                let text = text.get(range.clone()).unwrap_or_default();
                if let [glyph] = glyphs[..]
                    && text.chars().nth(1).is_some()
                {
                    self.learn(run.font(), glyph, text);
                }
                spelling.push(text, glyphs.len());
                ids.extend(glyphs);
            }
            self.runs.insert((face_id(run.font()), ids), spelling);
        }
    }

    /// Notes what a glyph stands for that the font's table of characters may lack.
    pub(super) fn learn(&mut self, font: &FontData, glyph: u32, text: &str) {
        self.glyphs.entry((face_id(font), glyph)).or_insert_with(|| text.into());
    }

    pub(super) fn spell(&mut self, run: &GlyphRunCommand) -> Spelling {
        let key = (face_id(&run.font_data), Vec::from_iter(run.glyphs.iter().map(|it| it.id)));
        if let Some(spelling) = self.runs.get(&key) {
            return spelling.clone();
        }
        let (face, ids) = key;
        let table = self.tables.entry(face).or_insert_with(|| characters(&run.font_data));
        let mut spelling = Spelling::default();
        for id in ids {
            let known = self.glyphs.get(&(face, id)).cloned();
            let character = table.get(&id).copied().unwrap_or(char::REPLACEMENT_CHARACTER);
            spelling.push(&known.unwrap_or_else(|| character.into()), 1);
        }
        spelling
    }
}

/// The first character that has each glyph.
fn characters(font: &FontData) -> HashMap<u32, char> {
    let mut table = HashMap::new();
    let Ok(font) = FontRef::from_index(font.data.data(), font.index) else { return table };
    for (code, glyph) in font.charmap().mappings() {
        if let Some(character) = char::from_u32(code) {
            table.entry(glyph.to_u32()).or_insert(character);
        }
    }
    table
}
