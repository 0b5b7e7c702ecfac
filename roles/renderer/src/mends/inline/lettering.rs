//! Finds the paragraphs whose text is to be drawn anew, and tags their colours before Blitz paints.

use std::collections::{HashMap, HashSet};
use std::vec;

use blitz_dom::{Node, NodeId};
use peniko::kurbo::Rect;
use style::properties::ComputedValues;
use style::servo_arc::Arc;
use style::values::computed::Color;

use super::ellipsis::{self, Cut};
use super::{clamp, concern, edges, ink, lines_of, paragraph_of, redraw};
use crate::mends::painting::tags::{MAX_TAGS, Part, Tag};
use crate::mends::{Recording, TemporaryEdits, boxes, with_pseudos};

/// What is known of the tagged text before Blitz paints.
#[derive(Default)]
pub(in crate::mends) struct Lettering {
    /// By the numbers of their tags.
    pub(super) writers: Vec<Writer>,
    pub(super) numbers: HashMap<NodeId, usize>,
    /// For each paragraph with an ellipsis, the cuts of the runs that are still to be drawn.
    pub(super) cuts: HashMap<NodeId, vec::IntoIter<Option<Cut>>>,
    /// The elements whose backgrounds show only through their text, with their own styles.
    pub(super) backgrounds: HashMap<NodeId, Arc<ComputedValues>>,
    /// The spacers, with their spans.
    spacers: Vec<(NodeId, NodeId)>,
}

/// An element whose text or decorations are tagged.
pub(super) struct Writer {
    pub(super) id: NodeId,
    pub(super) paragraph: NodeId,
    pub(super) style: Arc<ComputedValues>,
}

impl Lettering {
    pub(in crate::mends) fn tag(edits: &mut TemporaryEdits<'_>) -> Self {
        let mut this = Self::default();
        let concerned = edits.find(concern);
        this.backgrounds = clipped_backgrounds(edits, &concerned);
        let clamps = clamp::overflowing(edits).into_iter().map(|(_, it)| (it.paragraph, it.index));
        let clamps = HashMap::<_, _>::from_iter(clamps);
        let inside = descendants(edits, this.backgrounds.keys().copied());
        let elements = concerned.iter().chain(&inside).map(|&id| edits.node(id));
        let mut paragraphs = HashSet::<_>::from_iter(elements.flat_map(paragraphs_of));
        paragraphs.extend(clamps.keys());

        for paragraph in paragraphs {
            if let Some(cuts) =
                ellipsis::cuts(edits.node(paragraph), clamps.get(&paragraph).copied())
            {
                for hidden in cuts.boxes {
                    edits.restyle(hidden, |style| style.mutate_effects().opacity = 0.0);
                }
                this.cuts.insert(paragraph, cuts.runs.into_iter());
            }
            this.tag_paragraph(edits, paragraph);
        }
        for &id in this.backgrounds.keys() {
            if !edits.node(id).is_non_atomic_inline() {
                edits.restyle(id, boxes::remove_background);
            }
        }
        // With no parent, a spacer is not underlined.
        for &(spacer, _) in &this.spacers {
            edits.swap(spacer, |node| Some(&mut node.parent), None);
        }
        this
    }

    fn tag_paragraph(&mut self, edits: &mut TemporaryEdits<'_>, paragraph: NodeId) {
        let (root, first) = (edits.node(paragraph), self.writers.len());
        self.number(root, paragraph);
        let styles = lines_of(root).map(|text| text.layout.styles()).unwrap_or_default();
        for node in styles.iter().filter_map(|style| root.tree().get(style.brush.id)) {
            self.spacers
                .extend(node.parent.filter(|_| edges::is_spacer(node)).map(|it| (node.id, it)));
            if node.id != paragraph {
                self.number(node, paragraph);
            }
        }
        for (number, &Writer { id, .. }) in self.writers.iter().enumerate().skip(first) {
            edits.restyle(id, |style| tag_colours(style, number, id != paragraph));
        }
    }

    fn number(&mut self, node: &Node, paragraph: NodeId) {
        if let Some(style) = node.primary_styles()
            && self.writers.len() < MAX_TAGS
            && !self.numbers.contains_key(&node.id)
        {
            self.numbers.insert(node.id, self.writers.len());
            self.writers.push(Writer { id: node.id, paragraph, style: Arc::clone(&style) });
        }
    }

    /// `area` is what the recording shows.
    pub(in crate::mends) fn redraw(
        self,
        edits: &mut TemporaryEdits<'_>,
        recording: &mut Recording,
        area: Rect,
    ) {
        if self.writers.is_empty() {
            return;
        }
        for &(spacer, span) in &self.spacers {
            edits.swap(spacer, |node| Some(&mut node.parent), Some(span));
        }
        redraw::scene(self, edits, recording, area);
    }
}

fn clipped_backgrounds(
    edits: &TemporaryEdits<'_>,
    elements: &[NodeId],
) -> HashMap<NodeId, Arc<ComputedValues>> {
    let all = elements.iter().flat_map(|&id| with_pseudos(edits.node(id)));
    let styles = all.filter_map(|node| Some((node.id, edits.style(node.id)?)));
    styles.filter(|(_, style)| ink::clips_background(style)).collect()
}

fn descendants(edits: &TemporaryEdits<'_>, of: impl Iterator<Item = NodeId>) -> HashSet<NodeId> {
    let (mut found, mut unseen) = (HashSet::new(), Vec::from_iter(of));
    while let Some(id) = unseen.pop() {
        let children = edits.node(id).children.iter().filter(|&&id| edits.node(id).is_element());
        unseen.extend(children.filter(|&&id| found.insert(id)));
    }
    found
}

/// The boxes that draw an element's own text. Besides paragraphs, they are fields and list items.
fn paragraphs_of(element: &Node) -> Vec<NodeId> {
    let anonymous = element.anonymous_blocks.iter().filter_map(|&id| element.tree().get(id));
    let boxes = with_pseudos(element).chain(anonymous.filter(|it| it.flags.is_inline_root()));
    let drawers =
        boxes.filter_map(|it| if it.is_non_atomic_inline() { paragraph_of(it) } else { Some(it) });
    drawers.map(|it| it.id).collect()
}

fn tag_colours(style: &mut ComputedValues, number: usize, is_span: bool) {
    let current = style.clone_color();
    let tagged =
        |part, colour: &Color| Tag { part, number }.put_in(colour.resolve_to_absolute(&current));
    style.mutate_inherited_text().color = tagged(Part::Glyphs, &Color::currentcolor());
    if !style.get_text().text_decoration_line.is_empty() {
        let colour = &mut style.mutate_text().text_decoration_color;
        *colour = Color::Absolute(tagged(Part::Decoration, colour));
    }
    if is_span && style.get_background().background_color != Color::TRANSPARENT_BLACK {
        let colour = &mut style.mutate_background().background_color;
        *colour = Color::Absolute(tagged(Part::Background, colour));
    }
}
