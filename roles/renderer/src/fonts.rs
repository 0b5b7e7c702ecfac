//! The embedded fonts, which need no file to be opened.

use std::sync::{Arc, LazyLock};

use dejavu::{sans, sans_mono, serif};
use parking_lot::Mutex;
use parley::FontContext;
use parley::fontique::GenericFamily::{
    Cursive, Emoji, Fantasy, Math, Monospace, SansSerif, Serif, SystemUi, UiMonospace, UiRounded,
    UiSansSerif, UiSerif,
};
use parley::fontique::{Blob, Collection, CollectionOptions, FamilyId, GenericFamily, SourceCache};

static FONTS: LazyLock<Mutex<Collection>> = LazyLock::new(|| {
    let mut fonts = Collection::new(CollectionOptions { shared: false, system_fonts: false });
    register(&mut fonts, &[blitz_dom::BULLET_FONT]);
    let sans = register(
        &mut fonts,
        &[sans::regular(), sans::bold(), sans::oblique(), sans::bold_oblique()],
    );
    let serif = register(
        &mut fonts,
        &[serif::regular(), serif::bold(), serif::italic(), serif::bold_italic()],
    );
    let mono = register(
        &mut fonts,
        &[sans_mono::regular(), sans_mono::bold(), sans_mono::oblique(), sans_mono::bold_oblique()],
    );
    let generics: [(&[GenericFamily], _); 3] = [
        (&[SansSerif, SystemUi, UiSansSerif, UiRounded, Cursive, Fantasy, Emoji], sans),
        (&[Serif, UiSerif, Math], serif),
        (&[Monospace, UiMonospace], mono),
    ];
    for (names, family) in generics {
        // The sans family has the most characters, so it backs the others.
        names
            .iter()
            .for_each(|&name| fonts.set_generic_families(name, family.into_iter().chain(sans)));
    }
    Mutex::new(fonts)
});

/// Returns the family of the faces.
fn register(fonts: &mut Collection, faces: &[&'static [u8]]) -> Option<FamilyId> {
    let families =
        faces.iter().flat_map(|&face| fonts.register_fonts(Blob::new(Arc::new(face)), None));
    families.last().map(|(family, _)| family)
}

/// Reads the fonts' tables once, for every renderer that a zygote forks.
pub(crate) fn warm_up() {
    LazyLock::force(&FONTS);
}

pub(crate) fn context() -> FontContext {
    FontContext { collection: FONTS.lock().clone(), source_cache: SourceCache::default() }
}
