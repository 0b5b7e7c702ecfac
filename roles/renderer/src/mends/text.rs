//! Tabs, `alt` text and synthetic italics.

use anyrender::Scene;
use anyrender::recording::RenderCommand;
use blitz_dom::{Node, NodeId, local_name};
use style::computed_values::white_space_collapse::T as Collapse;
use style::properties::ComputedValues;
use style::values::computed::{Display, Overflow};
use style::values::generics::length::GenericLengthOrNumber as LengthOrNumber;
use style::values::specified::box_::DisplayOutside;

use super::TemporaryEdits;

/// The most columns from one tab stop to the next. Each tab becomes that many spaces.
const MAX_TAB_SIZE: f32 = 32.0;

/// Whether its own text has a tab that is kept.
pub(super) fn keeps_tabs(node: &Node, style: &ComputedValues) -> bool {
    matches!(style.clone_white_space_collapse(), Collapse::Preserve | Collapse::BreakSpaces)
        && node.children.iter().any(|&id| has_tab(node.with(id)))
}

fn has_tab(node: &Node) -> bool {
    node.text_data().is_some_and(|it| it.content.contains('\t'))
}

pub(super) fn mend_layout(edits: &mut TemporaryEdits<'_>) {
    let found = edits.find(|node, style| {
        keeps_tabs(node, style) || (alt_text(node).is_some() && !style.clone_display().is_none())
    });
    for id in found {
        match alt_text(edits.node(id)).map(str::to_owned) {
            Some(alt) => show_alt_text(edits, id, &alt),
            None => expand_tabs(edits, id),
        }
    }
}

/// The `alt` text of an image that has no picture.
fn alt_text(node: &Node) -> Option<&str> {
    let image = node.element_data().filter(|it| it.name.local == local_name!("img"))?;
    image.attr(local_name!("alt")).filter(|alt| !alt.is_empty() && image.image_data().is_none())
}

fn show_alt_text(edits: &mut TemporaryEdits<'_>, image: NodeId, alt: &str) {
    let text = edits.text(alt);
    edits.set_children(image, vec![text]);
    edits.swap(image, |node| Some(&mut node.element_data_mut()?.name.local), local_name!("span"));
    edits.restyle(image, |style| {
        let is_inline = style.clone_display().outside() == DisplayOutside::Inline;
        style.mutate_box().display = if is_inline { Display::InlineBlock } else { Display::Block };
        clip(style);
    });
}

/// Keeps `alt` text inside the size that its image was given.
fn clip(style: &mut ComputedValues) {
    if !style.get_position().height.is_auto() {
        let own = style.mutate_box();
        (own.overflow_x, own.overflow_y) = (Overflow::Hidden, Overflow::Hidden);
    }
}

/// Blitz draws a tab as a missing glyph. Columns are counted from the start of the element or of the
/// line, which is exact for a monospace font.
fn expand_tabs(edits: &mut TemporaryEdits<'_>, element: NodeId) {
    let node = edits.node(element);
    let size = node.primary_styles().map_or(1, |style| tab_size(&style));
    let (mut column, mut changes) = (0, Vec::new());
    for child in &node.children {
        let mut expanded = String::new();
        for character in node.with(*child).text_content().chars() {
            let (character, count) =
                if character == '\t' { (' ', size - column % size) } else { (character, 1) };
            expanded.extend(std::iter::repeat_n(character, count));
            column = if character == '\n' { 0 } else { column + count };
        }
        changes.extend(has_tab(node.with(*child)).then_some((*child, expanded)));
    }
    for (text, expanded) in changes {
        edits.swap(text, |node| Some(&mut node.text_data_mut()?.content), expanded);
    }
}

/// In columns. A length is taken to be in a monospace font, whose glyphs are 0.6 em wide.
fn tab_size(style: &ComputedValues) -> usize {
    let columns = match &style.get_inherited_text().tab_size {
        LengthOrNumber::Number(columns) => columns.0,
        LengthOrNumber::Length(length) => {
            length.px() / (0.6 * style.get_font().font_size.computed_size().px())
        }
    };
    (columns.round().min(MAX_TAB_SIZE) as usize).max(1)
}

pub(super) fn mend_painting(edits: &mut TemporaryEdits<'_>) {
    for id in edits.find(|node, _| alt_text(node).is_some()) {
        edits.restyle(id, clip);
    }
}

/// Blitz slants synthetic italics backwards, so this inverts the skew.
pub(super) fn slant_forwards(scene: &mut Scene) {
    for command in &mut scene.commands {
        if let RenderCommand::GlyphRun(run) = command {
            run.glyph_transform = run.glyph_transform.map(|skew| skew.inverse());
        }
    }
}
