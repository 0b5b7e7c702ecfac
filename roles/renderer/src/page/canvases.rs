//! Puts what scripts have drawn on canvases into the page's pictures.

use blitz_dom::Node;
use blitz_dom::node::SpecialElementData;
use contracts::Size;
use scripting::Drawing;

use super::Page;
use crate::paint::Bitmap;

impl Page {
    /// Rasterises the canvases that have changed, one at a time. They move nothing.
    pub(super) fn show_canvases(&mut self) {
        for id in self.drive(|scripts, _| scripts.changed_canvases()).unwrap_or_default() {
            let Some(Drawing { size, pixels }) = self.drive(|it, _| it.drawing(id)).flatten()
            else {
                continue;
            };
            let bitmap =
                Size::try_from(size).ok().zip(pixels).map(|(size, it)| Bitmap::new(size, it));
            let is_blank = bitmap.is_none();
            let picture = self.pictures.of_canvas(id, bitmap, &mut self.outbox);
            let document = &mut *self.top().document.borrow_mut();
            if let Some(element) = document.get_node_mut(id).and_then(Node::element_data_mut) {
                element.special_data = match is_blank {
                    true => SpecialElementData::None,
                    false => SpecialElementData::Image(picture.stand_in(size).into()),
                };
            }
        }
    }
}
