//! A `<canvas>` has the size of its attributes' leading integers. Blitz takes them as floats, and
//! so ignores `width="600px"`.

use std::sync::Arc;

use blitz_dom::local_name;
use blitz_dom::node::{ImageData, RasterImageData, SpecialElementData};

use super::TemporaryEdits;

/// Each is laid out as an image of its size. That also hides the size of its last drawing, which a
/// script may have changed since.
pub(super) fn mend(edits: &mut TemporaryEdits<'_>) {
    for id in edits.find(|node, _| node.data.is_element_with_tag_name(&local_name!("canvas"))) {
        let (width, height) = markup::canvas_size(edits.node(id));
        let image = ImageData::Raster(RasterImageData::new(width, height, Arc::default()));
        edits.swap(
            id,
            |node| Some(&mut node.element_data_mut()?.special_data),
            SpecialElementData::Image(image.into()),
        );
    }
}
