//! Sets a line of text that no box holds, in the faces that layout would choose.

use contracts::Family;
use parley::fontique::{FontStyle, FontWeight, Language};
use parley::{FontFamily, FontFamilyName, Layout, StyleProperty};

use super::library::keyword;
use super::{Font, Fonts, PRIVATE_USE};

impl Fonts {
    /// Fetches the system's faces that the text needs first.
    pub(crate) fn shape(&mut self, font: &Font, size: f32, text: &str) -> Layout<()> {
        let mut needed =
            Vec::from_iter(text.chars().filter(|it| !it.is_ascii() && !PRIVATE_USE.contains(it)));
        needed.sort_unstable();
        needed.dedup();
        self.cover(font, needed).into_iter().for_each(|absent| self.0.report_absent(absent));

        let families = font.families.iter().map(|family| match family {
            Family::Named(name) => FontFamilyName::Named(name.into()),
            Family::Generic(generic) => FontFamilyName::Generic(keyword(*generic)),
        });
        let slant = if font.style.is_italic { FontStyle::Italic } else { FontStyle::Normal };
        let (fonts, layouts) = self.0.shaping();
        let mut builder = layouts.ranged_builder(fonts, text, 1.0, false);
        builder.push_default(StyleProperty::FontFamily(FontFamily::List(families.collect())));
        builder.push_default(StyleProperty::FontSize(size));
        builder.push_default(StyleProperty::FontStyle(slant));
        builder.push_default(StyleProperty::FontWeight(FontWeight::new(font.style.weight.into())));
        builder.push_default(StyleProperty::Locale(Language::parse(&font.language).ok()));
        let mut layout = builder.build(text);
        layout.break_all_lines(None);
        layout
    }
}
