//! Chooses the faces for the text of an SVG, and packs them for a decoder.

use std::io;
use std::ops::Range;

use contracts::{Family, Svg, SvgFace, SvgFonts, SvgText};
use ipc_core::capability::SealedBytes;
use parley::fontique::Blob;
use parley::{Cluster, FontData};

use super::{Font, Fonts};

/// Bytes of font files that go to one decoder. Regular and bold CJK with emoji take 50 MB.
const MAX_FILES: usize = 120 << 20;

/// What a cluster gets if its face is over the limits. The decoder then says that glyphs are lost.
const NO_FACE: u8 = u8::MAX;

/// The fonts that an SVG can name.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Reach {
    /// An inline one has the page's web fonts too.
    Page,
    System,
}

/// The face for each piece of an SVG's text.
#[derive(Default, PartialEq)]
pub(crate) struct Lettering {
    files: Vec<Blob<u8>>,
    faces: Vec<SvgFace>,
    choices: Vec<(SvgText, Vec<u8>)>,
    lacks_style: bool,
}

impl Fonts {
    pub(crate) fn letter(&mut self, svg: &Svg, reach: Reach) -> Lettering {
        let mut lettering = Lettering::default();
        for text in &svg.text {
            let mut font = Font::of_svg(&text.font, &svg.language);
            if reach == Reach::System {
                font.families
                    .retain(|it| !matches!(it, Family::Named(name) if self.0.is_web_font(name)));
            }
            // A space keeps clusters apart, as two halves of flags would otherwise join.
            let layout = self.shape(&font, 1.0, &text.clusters.join(" "));
            let starts = text.clusters.iter().scan(0, |start, cluster| {
                Some((std::mem::replace(start, *start + cluster.len() + 1), cluster))
            });
            let chosen = starts.map(|(start, cluster)| {
                let run = Cluster::from_byte_index(&layout, start)?.run();
                let is_faked = run.synthesis().embolden() || run.synthesis().skew().is_some();
                lettering.lacks_style |= is_faked && cluster.chars().all(char::is_alphanumeric);
                lettering.add(&run.font().data, run.font().index)
            });
            let chosen = chosen.map(|face| face.unwrap_or(NO_FACE)).collect();
            lettering.choices.push((text.clone(), chosen));
        }
        lettering
    }
}

impl Lettering {
    /// Whether some text is bold or italic, and its face is not.
    pub(crate) fn lacks_style(&self) -> bool {
        self.lacks_style
    }

    /// The faces, by the numbers that a decoder knows them by.
    pub(crate) fn fonts(&self) -> Vec<FontData> {
        let font = |face: &SvgFace| {
            let file = self.files.iter().find(|file| self.place(file) == face.file)?;
            Some(FontData::new(file.clone(), face.index))
        };
        self.faces.iter().map_while(font).collect()
    }

    pub(crate) fn seal(&self) -> io::Result<SvgFonts> {
        let files = SealedBytes::build(self.files.iter().map(Blob::len).sum(), |mut rest| {
            self.files.iter().try_for_each(|file| io::Write::write_all(&mut rest, file.data()))
        })?;
        Ok(SvgFonts { files, faces: self.faces.clone(), choices: self.choices.clone() })
    }

    /// Gives the face's number, if there is room for it.
    fn add(&mut self, file: &Blob<u8>, index: u32) -> Option<u8> {
        let face = SvgFace { file: self.place(file), index };
        if let Some(known) = self.faces.iter().position(|known| *known == face) {
            return known.try_into().ok();
        }
        let number = u8::try_from(self.faces.len())
            .ok()
            .filter(|&it| it != NO_FACE && face.file.end <= MAX_FILES)?;
        if !self.files.contains(file) {
            self.files.push(file.clone());
        }
        self.faces.push(face);
        Some(number)
    }

    /// Where a file is among the others, or would be if it were added.
    fn place(&self, file: &Blob<u8>) -> Range<usize> {
        let start = self.files.iter().take_while(|known| *known != file).map(Blob::len).sum();
        start..start + file.len()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_number_of_a_face_leads_back_to_its_file_and_index() {
        let (one, other) = (Blob::from(vec![1; 9]), Blob::from(vec![2; 9]));
        let mut lettering = Lettering::default();
        for (file, index) in [(&one, 0), (&other, 0), (&one, 3), (&other, 0)] {
            let number = usize::from(lettering.add(file, index).unwrap());
            assert_eq!(lettering.fonts()[number], FontData::new(file.clone(), index));
        }
    }
}
