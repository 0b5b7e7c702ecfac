//! The embedded fonts, which need no file to be opened and no service to be alive.

use std::sync::{Arc, LazyLock};

use dejavu::{sans, sans_mono, serif};
use parking_lot::Mutex;
use parley::fontique::GenericFamily::{Cursive, Fantasy, Monospace, SansSerif, Serif, SystemUi};
use parley::fontique::{Blob, Collection, CollectionOptions, FamilyId};

/// The family that has the most characters.
pub(super) const WIDEST: &str = "DejaVu Sans";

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
    for generic in [SansSerif, SystemUi, Cursive, Fantasy] {
        fonts.set_generic_families(generic, sans.into_iter());
    }
    fonts.set_generic_families(Serif, serif.into_iter());
    fonts.set_generic_families(Monospace, mono.into_iter());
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

pub(super) fn has(family: &str) -> bool {
    FONTS.lock().family_id(family).is_some()
}

pub(super) fn collection() -> Collection {
    FONTS.lock().clone()
}
