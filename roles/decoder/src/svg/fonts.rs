//! Gives usvg the faces that the renderer chose. Until there are any, an embedded one stands in.

use std::collections::HashMap;
use std::io;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use contracts::{Family, FontStyle, Generic, SvgFace, SvgFont, SvgFonts};
use ipc_core::capability::BytesView;
use resvg::usvg::{self, Font, FontData, FontFamily, FontKey, FontResolver};

/// Entries of `font-family` that count. The longest lists in common use have about half as many.
const MAX_FAMILIES: usize = 32;

/// The key of the embedded face. Any other is an index into [`Faces::faces`].
pub(super) const STAND_IN: FontKey = FontKey(u64::MAX);

/// A variation axis that no font has. Its value says which [`Run`] a text is part of, since usvg
/// tells a resolver nothing of a text but its font.
pub(super) const RUN_AXIS: &str = "RUN_";

/// For each font, the face that draws some text. `None` where the text is never in that font.
pub(super) type Run = Vec<Option<u8>>;

#[derive(Default)]
pub(super) struct Faces {
    files: Option<Arc<BytesView>>,
    faces: Vec<SvgFace>,
    fonts: Vec<SvgFont>,
    clusters: HashMap<String, Run>,
    /// The runs that the markup has been split into.
    pub(super) runs: OnceLock<Vec<Run>>,
}

impl Faces {
    pub(super) fn map(SvgFonts { files, faces, choices }: SvgFonts) -> io::Result<Self> {
        let (count, mut fonts, mut clusters) = (choices.len(), Vec::new(), HashMap::new());
        for (font, (text, chosen)) in choices.into_iter().enumerate() {
            for (cluster, face) in text.clusters.into_iter().zip(chosen) {
                clusters.entry(cluster).or_insert_with(|| vec![None; count])[font] = Some(face);
            }
            fonts.push(text.font);
        }
        let files = Some(Arc::new(files.map()?));
        Ok(Self { files, faces, fonts, clusters, runs: OnceLock::new() })
    }

    /// The faces for one grapheme cluster.
    pub(super) fn of(&self, cluster: &str) -> Option<&Run> {
        self.clusters.get(if cluster.trim_ascii().is_empty() { " " } else { cluster })
    }

    /// The run of a text that is not split.
    pub(super) fn main(&self) -> Option<&Run> {
        self.of(" ")
    }
}

impl FontResolver for Faces {
    fn select_font(&self, font: &Font) -> Option<FontKey> {
        let chosen = || {
            let wanted = describe(font);
            let index = self.fonts.iter().position(|known| *known == wanted)?;
            let axis = font.variations().iter().find(|it| it.tag == RUN_AXIS.as_bytes());
            let run = axis.and_then(|axis| self.runs.get()?.get(axis.value as usize));
            run.and_then(|run| *run.get(index)?).or(self.main()?[index])
        };
        let face = chosen().filter(|&face| usize::from(face) < self.faces.len());
        Some(face.map_or(STAND_IN, |face| FontKey(face.into())))
    }

    /// usvg would set a whole line in the new face, or give up at a ligature. See [`super::runs`].
    fn select_fallback(&self, _: char, _: &Font, _: &[FontKey]) -> Option<FontKey> {
        None
    }

    fn load(&self, key: FontKey) -> Option<FontData> {
        if key == STAND_IN {
            return Some(FontData::new(dejavu::sans::regular(), 0));
        }
        let SvgFace { file, index } = self.faces.get(key.0 as usize)?.clone();
        Some(FontData::new(File { files: self.files.clone()?, range: file }, index))
    }
}

struct File {
    files: Arc<BytesView>,
    range: Range<usize>,
}

impl AsRef<[u8]> for File {
    fn as_ref(&self) -> &[u8] {
        self.files.get(self.range.clone()).unwrap_or_default()
    }
}

pub(super) fn describe(font: &Font) -> SvgFont {
    let families = font.families().iter().take(MAX_FAMILIES).map(|family| {
        Family::Generic(match family {
            FontFamily::Serif => Generic::Serif,
            FontFamily::SansSerif => Generic::SansSerif,
            FontFamily::Monospace => Generic::Monospace,
            FontFamily::Cursive => Generic::Cursive,
            FontFamily::Fantasy => Generic::Fantasy,
            FontFamily::Named(name) if name == "system-ui" => Generic::SystemUi,
            FontFamily::Named(name) => return Family::Named(name.clone()),
        })
    });
    let is_italic = font.style() != usvg::FontStyle::Normal;
    SvgFont { families: families.collect(), style: FontStyle { weight: font.weight(), is_italic } }
}
