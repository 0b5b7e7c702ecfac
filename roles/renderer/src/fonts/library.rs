//! The faces that a document has so far. No question goes to the service twice.

use std::collections::{HashMap, HashSet};

use contracts::{Face, Family, FontStyle, Generic, fonts};
use ipc_core::Pending;
use parley::fontique::{
    self, Attributes, Blob, Collection, FallbackKey, FamilyId, FontInfoOverride, FontWeight,
    GenericFamily, Language, QueryStatus, Script, SourceCache,
};
use parley::{FontContext, LayoutContext};

use super::service::Service;
use super::{WebFont, embedded};

/// Parley tries this script's default fallbacks for text of every script.
const HAN: Script = Script::from_bytes(*b"Hani");

/// An emoji that every emoji font has, and the embedded fonts lack.
const EMOJI: char = '\u{1f680}';

pub(super) struct Library {
    service: Service,
    fonts: Collection,
    sources: SourceCache,
    /// The family of each face that came from the service, by its blob and its index in that.
    faces: HashMap<(u64, u32), FamilyId>,
    /// The families that are the system's, as against embedded or the page's own.
    installed: HashSet<FamilyId>,
    /// The blobs of the page's own fonts that its scripts may not read.
    opaque: HashSet<u64>,
    asked: HashSet<(Family, FontStyle)>,
    answers: HashMap<(char, String, FontStyle), Option<FamilyId>>,
    /// The fallback families, in the order in which they were needed. Each has the locale whose Han
    /// forms it is for, or `None` for the default.
    fallbacks: Vec<(Option<Language>, FamilyId)>,
    /// For text that no document lays out. They are made when there is some.
    shaping: Option<Box<(FontContext, LayoutContext<()>)>>,
    has_grown: bool,
    has_sought_emoji: bool,
    has_reported_absence: bool,
}

/// A face from the service, now in the collection.
struct Added {
    family: FamilyId,
    /// Its file, unless that is not needed or holds other faces too.
    data: Option<Blob<u8>>,
}

impl Library {
    pub(super) fn new(service: Service) -> Self {
        let mut fonts = embedded::collection();
        fonts.make_shared();
        let mut library = Self {
            service,
            fonts,
            sources: SourceCache::default(),
            faces: HashMap::new(),
            installed: HashSet::new(),
            opaque: HashSet::new(),
            asked: HashSet::new(),
            answers: HashMap::new(),
            fallbacks: Vec::new(),
            shaping: None,
            has_grown: false,
            has_sought_emoji: false,
            has_reported_absence: false,
        };
        library.publish_fallbacks();
        library
    }

    pub(super) fn context(&self) -> FontContext {
        FontContext { collection: self.fonts.clone(), source_cache: SourceCache::default() }
    }

    pub(super) fn shaping(&mut self) -> &mut (FontContext, LayoutContext<()>) {
        let contexts =
            self.shaping.take().unwrap_or_else(|| (self.context(), LayoutContext::new()).into());
        self.shaping.insert(contexts)
    }

    /// Whether layout could choose a face that it could not when this was last called.
    pub(super) fn take_growth(&mut self) -> bool {
        std::mem::take(&mut self.has_grown)
    }

    pub(super) fn add_own(&mut self, file: WebFont, description: FontInfoOverride<'_>) {
        let data = Blob::from(file.bytes);
        self.opaque.extend(file.is_opaque.then_some(data.id()));
        self.fonts.register_fonts(data, Some(description));
        self.has_grown = true;
    }

    pub(super) fn is_opaque(&self, data: &Blob<u8>) -> bool {
        self.opaque.contains(&data.id())
    }

    /// The family that layout will use for an entry of `font-family`, with its face in this style.
    pub(super) fn family(&mut self, family: &Family, style: FontStyle) -> Option<FamilyId> {
        let known = self.look_up(family);
        let is_own = matches!(family, Family::Named(_))
            && known.is_some_and(|known| !self.installed.contains(&known));
        if is_own || !self.asked.insert((family.clone(), style)) {
            return known;
        }
        let Some(added) = self.add(|link| link.find(family.clone(), style)) else { return known };
        match (family, added.data) {
            (Family::Generic(generic), _) if known != Some(added.family) => {
                self.fonts.set_generic_families(keyword(*generic), [added.family].into_iter());
                self.publish_fallbacks();
            }
            // A stand-in, as Liberation Sans is for Arial, is registered under both names.
            (Family::Named(name), Some(data)) if self.look_up(family) != Some(added.family) => {
                self.register(data, Some(name));
            }
            _ => {}
        }
        self.look_up(family)
    }

    /// Whether a family of this name comes from one of the page's `@font-face`s.
    pub(super) fn is_web_font(&mut self, name: &str) -> bool {
        let known = self.fonts.family_id(name);
        known.is_some_and(|known| !self.installed.contains(&known)) && !embedded::has(name)
    }

    /// Finds a family that has the character, and lets layout fall back on it.
    pub(super) fn fall_back(
        &mut self,
        character: char,
        language: &str,
        style: FontStyle,
    ) -> Option<FamilyId> {
        let question = (character, language.to_owned(), style);
        if let Some(&answer) = self.answers.get(&question) {
            return answer;
        }
        let added = self.add(|link| link.fall_back(character, language.to_owned(), style));
        let family = added.map(|added| added.family);
        self.answers.insert(question, family);
        let key = FallbackKey::from((HAN, language));
        let fallback = (key.locale().filter(|_| !key.is_default()), family?);
        if !self.fallbacks.contains(&fallback) {
            self.fallbacks.push(fallback);
            self.publish_fallbacks();
        }
        family
    }

    /// Finds the system's emoji font, if it has one. Layout takes it only for what is written as an emoji.
    pub(super) fn has_emoji(&mut self) -> bool {
        if !std::mem::replace(&mut self.has_sought_emoji, true)
            && let Some(added) =
                self.add(|link| link.fall_back(EMOJI, String::new(), FontStyle::default()))
        {
            self.fonts.set_generic_families(GenericFamily::Emoji, [added.family].into_iter());
            self.has_grown = true;
        }
        self.fonts.generic_families(GenericFamily::Emoji).next().is_some()
    }

    /// Reports the page's first character that the system lacks, unless it is embedded.
    pub(super) fn report_absent(&mut self, character: char) {
        let mut absent = vec![character];
        self.remove_embedded(&mut absent);
        if !absent.is_empty() && !std::mem::replace(&mut self.has_reported_absence, true) {
            let code = u32::from(character);
            self.service.report_missing(&format!("some text, since no font has U+{code:04X}"));
        }
    }

    /// Removes from `characters` those that the family has in this style.
    pub(super) fn remove_covered(
        &mut self,
        characters: &mut Vec<char>,
        family: FamilyId,
        style: FontStyle,
    ) {
        let mut query = self.fonts.query(&mut self.sources);
        query.set_families([family]);
        query.set_attributes(Attributes {
            weight: FontWeight::new(style.weight.into()),
            style: if style.is_italic { fontique::FontStyle::Italic } else { Default::default() },
            ..Attributes::default()
        });
        query.matches_with(|face| {
            if let Some(map) = face.charmap() {
                characters.retain(|&character| map.map(character).is_none_or(|glyph| glyph == 0));
            }
            QueryStatus::Continue
        });
    }

    /// Removes the arrows, ticks and other symbols that the embedded font has, so that the system's
    /// fonts are not searched for them.
    pub(super) fn remove_symbols(&mut self, characters: &mut Vec<char>) {
        let is_symbol = |character: &mut char| !character.is_alphabetic();
        let mut symbols = characters.extract_if(.., is_symbol).collect();
        self.remove_embedded(&mut symbols);
        characters.append(&mut symbols);
    }

    fn remove_embedded(&mut self, characters: &mut Vec<char>) {
        if let Some(family) = self.fonts.family_id(embedded::WIDEST) {
            self.remove_covered(characters, family, FontStyle::default());
        }
    }

    fn look_up(&mut self, family: &Family) -> Option<FamilyId> {
        match family {
            Family::Named(name) => self.fonts.family_id(name),
            Family::Generic(generic) => self.fonts.generic_families(keyword(*generic)).next(),
        }
    }

    fn add(&mut self, question: impl Fn(&fonts::Client) -> Pending<Option<Face>>) -> Option<Added> {
        let (face, data) = self.service.ask(question, |face| embedded::has(&face.family))?;
        let Some(data) = data else {
            return Some(Added { family: self.fonts.family_id(&face.family)?, data: None });
        };
        if !self.faces.contains_key(&(data.id(), face.index)) {
            let faces = self.register(data.clone(), None);
            self.faces.extend(faces.into_iter().map(|(index, id)| ((data.id(), index), id)));
        }
        let family = *self.faces.get(&(data.id(), face.index))?;
        let is_alone = !self.faces.contains_key(&(data.id(), 1));
        Some(Added { family, data: is_alone.then_some(data) })
    }

    /// Gives the index and family of each face in the file.
    fn register(&mut self, data: Blob<u8>, family_name: Option<&str>) -> Vec<(u32, FamilyId)> {
        let name = FontInfoOverride { family_name, ..FontInfoOverride::default() };
        let families = self.fonts.register_fonts(data, Some(name));
        self.installed.extend(families.iter().map(|(family, _)| family));
        self.has_grown = true;
        let faces =
            families.iter().flat_map(|(id, faces)| faces.iter().map(|it| (it.index(), *id)));
        faces.collect()
    }

    /// Sets Parley's fallback lists. Text of a region tries that region's fallback families first.
    /// Other text tries them after its own, and just before the embedded font.
    fn publish_fallbacks(&mut self) {
        let standard = self.look_up(&super::STANDARD);
        let widest = self.fonts.family_id(embedded::WIDEST);
        let of = |region| self.fallbacks.iter().filter(move |it| it.0 == region).map(|it| it.1);
        let regional = self.fallbacks.iter().filter(|(region, _)| region.is_some());
        for &(region, _) in regional.clone() {
            let key = FallbackKey::new(HAN, region.as_ref());
            self.fonts.set_fallbacks(key, standard.into_iter().chain(of(region)));
        }
        let rest = regional.map(|it| it.1).chain(widest);
        self.fonts.set_fallbacks(HAN, standard.into_iter().chain(of(None)).chain(rest));
        self.has_grown = true;
    }
}

pub(super) fn keyword(generic: Generic) -> GenericFamily {
    match generic {
        Generic::Serif => GenericFamily::Serif,
        Generic::SansSerif => GenericFamily::SansSerif,
        Generic::Monospace => GenericFamily::Monospace,
        Generic::Cursive => GenericFamily::Cursive,
        Generic::Fantasy => GenericFamily::Fantasy,
        Generic::SystemUi => GenericFamily::SystemUi,
    }
}
