//! Blitz paints an iframe's document itself, with no mend and no transform. So each is recorded on its
//! own, and takes the place of a tagged box.

use std::mem::take;

use anyrender::PaintScene;
use anyrender::recording::RenderCommand;
use blitz_dom::node::SpecialElementData;
use blitz_dom::{Node, NodeId};
use peniko::Fill;
use peniko::kurbo::Shape;
use style::color::AbsoluteColor;
use style::values::computed::{Color, Display};

use super::tags::{Part, Tag};
use crate::mends::{Recording, TemporaryEdits, record};

/// The iframes' documents, by the numbers of their tags.
pub(in crate::mends) struct Iframes(Vec<(NodeId, SpecialElementData)>);

impl Iframes {
    /// Takes the documents out of the page, until [`redraw`](Self::redraw).
    pub(in crate::mends) fn tag(edits: &mut TemporaryEdits<'_>) -> Self {
        let mut taken = Vec::new();
        for id in edits.document.sub_document_node_ids() {
            let Some(iframe) = edits.document.get_node_mut(id).and_then(Node::element_data_mut)
            else {
                continue;
            };
            let colour =
                Tag { part: Part::Iframe, number: taken.len() }.put_in(AbsoluteColor::WHITE);
            taken.push((id, take(&mut iframe.special_data)));

            let (stand_in, around) =
                (edits.loose_box(Display::Block), *edits.node(id).final_layout());
            let mut layout = *edits.node(stand_in).final_layout();
            let rim = around.border + around.padding;
            (layout.location.x, layout.location.y) = (rim.left, rim.top);
            layout.size = around.content_box_size();
            edits.swap(stand_in, |node| Some(node.final_layout_mut()), layout);
            edits.restyle(stand_in, |it| {
                it.mutate_background().background_color = Color::Absolute(colour)
            });
            edits.swap(id, |node| Some(node.paint_children.get_mut()), Some([stand_in].into()));
        }
        Self(taken)
    }

    pub(in crate::mends) fn redraw(
        mut self,
        edits: &mut TemporaryEdits<'_>,
        page: &mut Recording,
        scale: f64,
    ) {
        for command in if self.0.is_empty() { Vec::new() } else { take(&mut page.scene.commands) } {
            let tag = Tag::of(&command).filter(|tag| tag.part == Part::Iframe);
            let (Some((_, SpecialElementData::SubDocument(inner))), RenderCommand::Fill(fill)) =
                (tag.and_then(|tag| self.0.get_mut(tag.number)), &command)
            else {
                page.scene.commands.push(command);
                continue;
            };
            let size = fill.shape.bounding_box().size();
            let own = record(&mut inner.inner_mut(), size.width as u32, size.height as u32, scale);
            page.scene.push_clip_layer(Fill::NonZero, fill.transform, &fill.shape);
            page.scene.append_scene(own.scene, fill.transform);
            page.scene.pop_layer();
            page.is_cut_short |= own.is_cut_short;
        }
        for (id, document) in self.0 {
            if let Some(iframe) = edits.document.get_node_mut(id).and_then(Node::element_data_mut) {
                iframe.special_data = document;
            }
        }
    }
}
