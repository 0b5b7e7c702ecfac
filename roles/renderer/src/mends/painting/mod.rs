//! Records a page's drawing. Styles are changed before Blitz paints, and its commands afterwards.

pub(super) mod colours;
pub(super) mod effects;
pub(super) mod gradients;
mod iframes;
pub(super) mod shadows;
mod sight;
pub(super) mod stacking;
pub(super) mod tags;

use anyrender::Scene;
use anyrender::recording::RenderCommand;
use blitz_dom::BaseDocument;
use peniko::kurbo::Rect;

use self::iframes::Iframes;
use self::shadows::Shadows;
use super::controls::{fields, legends, placeholders};
use super::inline::lettering::Lettering;
use super::tables::borders;
use super::{TemporaryEdits, boxes, text, viewport};

/// Blitz draws without any further clips and layers in one recording.
const MAX_LAYERS: usize = 1024;

/// A drawing of a part of a page.
#[derive(Clone)]
pub(crate) struct Recording {
    pub(crate) scene: Scene,
    /// Whether some clips or effects were left out at a bound.
    pub(crate) is_cut_short: bool,
}

/// Records the drawing of an area of this size, from the document's scroll position on. It is to be
/// painted at `scale`, after [`colours::apply_colour_filters`].
pub(crate) fn record(
    document: &mut BaseDocument,
    width: u32,
    height: u32,
    scale: f64,
) -> Recording {
    let unseen = sight::out_of_sight(document, height.into());
    let mut edits = TemporaryEdits::for_painting(document, unseen);
    gradients::tag(&mut edits);
    viewport::give_overflow_to_viewport(&mut edits);
    viewport::spread_background(&mut edits);
    borders::collapse(&mut edits);
    text::mend_painting(&mut edits);
    fields::mend_painting(&mut edits);
    placeholders::show(&mut edits);
    fields::align_text(&mut edits);
    let lettering = Lettering::tag(&mut edits);
    boxes::mend_painting(&mut edits);
    legends::lower_borders(&mut edits);
    let shadows = Shadows::tag_all(&mut edits);
    let iframes = Iframes::tag(&mut edits);

    let mut scene = Scene::default();
    edits.briefly(|edits| {
        stacking::arrange(edits);
        blitz_paint::paint_scene(&mut scene, edits.document, 1.0, width, height, 0, 0);
    });
    let layers = scene.commands.iter().filter(|it| matches!(it, RenderCommand::PopLayer));
    let mut recording = Recording { is_cut_short: layers.count() > MAX_LAYERS, scene };

    let area = Rect::new(0.0, 0.0, width.into(), height.into());
    shadows.redraw(&mut recording.scene);
    lettering.redraw(&mut edits, &mut recording, area);
    gradients::redraw(&mut recording.scene);
    text::slant_forwards(&mut recording.scene);
    iframes.redraw(&mut edits, &mut recording, scale);
    effects::mend(&mut recording.scene, area, scale);
    recording
}
