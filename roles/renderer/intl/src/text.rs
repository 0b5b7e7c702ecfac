//! `Intl.Collator`, `Intl.Segmenter`, and a locale's upper and lower case.

use std::cmp::Ordering;

use icu_casemap::CaseMapper;
use icu_collator::CollatorBorrowed;
use icu_collator::options::{AlternateHandling, CaseLevel, CollatorOptions, Strength};
use icu_segmenter::{GraphemeClusterSegmenter, SentenceSegmenter, WordSegmenter};
use serde::Deserialize;

use crate::{Error, Locale};

/// The options of a `Collator` that its locale's tag cannot hold.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Collation {
    sensitivity: Sensitivity,
    ignore_punctuation: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "camelCase")]
enum Sensitivity {
    Base,
    Accent,
    Case,
    Variant,
}

impl Collation {
    /// Orders two texts.
    pub fn compare(&self, locale: &Locale, left: &str, right: &str) -> Result<Ordering, Error> {
        let mut options = CollatorOptions::default();
        options.strength = Some(match self.sensitivity {
            Sensitivity::Base | Sensitivity::Case => Strength::Primary,
            Sensitivity::Accent => Strength::Secondary,
            Sensitivity::Variant => Strength::Tertiary,
        });
        options.case_level = (self.sensitivity == Sensitivity::Case).then_some(CaseLevel::On);
        options.alternate_handling = Some(match self.ignore_punctuation {
            true => AlternateHandling::Shifted,
            false => AlternateHandling::NonIgnorable,
        });
        Ok(CollatorBorrowed::try_new(locale.into(), options)?.compare(left, right))
    }
}

/// What a `Segmenter` splits a text into.
#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Granularity {
    /// What a reader takes for one character.
    Grapheme,
    /// Words, and what lies between them.
    Word,
    /// Sentences.
    Sentence,
}

/// A piece of a text.
#[derive(Debug, Clone, Copy)]
pub struct Segment {
    /// Where it ends, in UTF-16 code units.
    pub end: usize,
    /// Whether the text was split into words, and this is one.
    pub is_word: bool,
}

impl Granularity {
    /// Splits `text`.
    pub fn split(self, text: &[u16]) -> Box<dyn Iterator<Item = Segment> + '_> {
        let other = |end| Segment { end, is_word: false };
        // The first break is the start of the text.
        match self {
            Self::Grapheme => {
                Box::new(GraphemeClusterSegmenter::new().segment_utf16(text).skip(1).map(other))
            }
            Self::Sentence => {
                let breaks = SentenceSegmenter::new(Default::default()).segment_utf16(text);
                Box::new(breaks.skip(1).map(other))
            }
            Self::Word => {
                // Text layout has linked these dictionaries already.
                let breaks = WordSegmenter::new_dictionary(Default::default()).segment_utf16(text);
                let breaks = breaks.iter_with_word_type().skip(1);
                Box::new(breaks.map(|(end, kind)| Segment { end, is_word: kind.is_word_like() }))
            }
        }
    }
}

/// `text` in capitals.
pub fn upper_case(locale: &Locale, text: &str) -> String {
    CaseMapper::new().uppercase_to_string(text, &locale.id).into_owned()
}

/// `text` without capitals.
pub fn lower_case(locale: &Locale, text: &str) -> String {
    CaseMapper::new().lowercase_to_string(text, &locale.id).into_owned()
}
