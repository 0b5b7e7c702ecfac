//! Finds what a table's cells and `<col>`s ask of its columns.

use std::collections::HashMap;
use std::iter::repeat_n;
use std::mem::replace;

use blitz_dom::{LocalName, Node, NodeId, local_name};
use style::Zero;
use style::computed_values::box_sizing::T as BoxSizing;
use style::properties::ComputedValues;
use style::properties::style_structs::Position;
use style::values::computed::{Display, MaxSize, Size};
use style::values::specified::box_::DisplayInside;

use super::widths::{Claim, Columns, Demand};
use crate::mends::TemporaryEdits;

/// Columns that the spans in a row may add up to. Blitz counts them in 16 bits.
pub(super) const MAX_COLUMNS: u32 = 4096;

/// CSS pixels added to a line of text, so that no error in rounding wraps it.
const SLACK: f32 = 1.0 / 64.0;

pub(super) fn span(edits: &TemporaryEdits<'_>, cell: NodeId) -> u32 {
    number(edits.node(cell), local_name!("colspan")).into()
}

pub(super) fn row_span(edits: &TemporaryEdits<'_>, cell: NodeId) -> usize {
    number(edits.node(cell), local_name!("rowspan")).into()
}

fn number(node: &Node, attribute: LocalName) -> u16 {
    node.attr(attribute).and_then(|it| it.parse().ok()).unwrap_or(1).max(1)
}

/// The columns in a row.
pub(super) fn count(edits: &TemporaryEdits<'_>, cells: &[NodeId]) -> u32 {
    cells.iter().map(|&cell| span(edits, cell)).fold(0, u32::saturating_add)
}

/// Keeps each row within [`MAX_COLUMNS`], with the cells that reach into it from above.
pub(super) fn bound_spans(edits: &mut TemporaryEdits<'_>, rows: &[Vec<NodeId>]) {
    let (mut left, mut freed) = (MAX_COLUMNS, vec![0; rows.len() + 1]);
    for (row, cells) in rows.iter().enumerate() {
        left += freed[row];
        for &cell in cells {
            let (wanted, height) = (span(edits, cell), row_span(edits, cell));
            if wanted > left.max(1) {
                edits.set_attribute(cell, local_name!("colspan"), left.max(1).to_string());
            }
            if left == 0 && height > 1 {
                edits.set_attribute(cell, local_name!("rowspan"), "1".into());
            }
            let taken = wanted.min(left);
            left -= taken;
            freed[(row + height).min(rows.len())] += taken;
        }
    }
}

/// The `width`, `min-width` and `max-width` of a cell or a `<col>`. One with `calc()` and a
/// percentage counts as `auto`, as in browsers.
#[derive(Clone, Copy, Default, PartialEq)]
struct Sizes {
    length: Option<f32>,
    share: Option<f32>,
    min: Option<f32>,
    max: Option<f32>,
}

impl Sizes {
    fn of(style: &ComputedValues) -> Self {
        let position = style.get_position();
        let [width, min] = [&position.width, &position.min_width].map(|size| match size {
            Size::LengthPercentage(it) => Some(&it.0),
            _ => None,
        });
        let max = match &position.max_width {
            MaxSize::LengthPercentage(it) => Some(&it.0),
            _ => None,
        };
        let share = width.and_then(|it| it.to_percentage()).map(|it| it.0).filter(|&it| it > 0.0);
        let [length, min, max] = [width, min, max].map(|it| Some(it?.to_length()?.px()));
        Self { length, share, min, max }
    }

    /// `content` is the narrowest and the widest that the box can be. `outer` turns a size into
    /// that of the border box.
    fn demand(self, content: [f32; 2], outer: impl Fn(f32) -> f32) -> Demand {
        let [length, floor, ceiling] = [self.length, self.min, self.max].map(|it| it.map(&outer));
        let clamp = |it: f32| it.min(ceiling.unwrap_or(f32::MAX)).max(floor.unwrap_or(0.0));
        let min = clamp(content[0]);
        let max = clamp(length.unwrap_or(content[1])).max(min);
        Demand { min, max, is_sized: length.is_some(), share: self.share }
    }
}

/// The widths that cells were given. In layout they have none, since it is their columns that do.
pub(super) struct Cells(HashMap<NodeId, Sizes>);

impl Cells {
    pub(super) fn take_sizes(edits: &mut TemporaryEdits<'_>, cells: &[NodeId]) -> Self {
        let mut all = HashMap::new();
        for &cell in cells {
            let Some(style) = edits.style(cell) else { continue };
            let sizes = Sizes::of(&style);
            if sizes != Sizes::default() || !style.get_position().height.is_auto() {
                all.insert(cell, sizes);
                edits.restyle_quietly(cell, |style| fill_area(style.mutate_position()));
            }
        }
        Self(all)
    }

    /// `None` if the table has over [`MAX_COLUMNS`].
    pub(super) fn columns(
        &self,
        edits: &mut TemporaryEdits<'_>,
        gauge: &Gauge,
        Grid { table, cells, gap, is_fixed }: Grid,
    ) -> Option<Columns> {
        // For each column, the first row in which it is free.
        let mut free_from = Vec::<usize>::new();
        let (mut claims, mut last_row, mut next) = (Vec::new(), 0, 0);
        for (cell, row) in cells {
            if replace(&mut last_row, row) != row {
                next = 0;
            }
            next += free_from[next..].iter().take_while(|&&free| free > row).count();
            let columns = next..next + span(edits, cell) as usize;
            next = columns.end;
            if next > MAX_COLUMNS as usize {
                return None;
            }
            free_from.resize(free_from.len().max(next), 0);
            free_from[columns.clone()].fill(row + row_span(edits, cell));
            if row == 0 || !is_fixed {
                let mut demand = self.demand(edits, gauge, cell, is_fixed);
                let gaps = gap * (columns.len() - 1) as f32;
                [demand.min, demand.max] = [demand.min, demand.max].map(|it| (it - gaps).max(0.0));
                claims.push(Claim { columns, demand });
            }
        }
        let mut demands = declared_columns(edits.node(table));
        let declared = demands.iter().rposition(|it| it.is_sized || it.share.is_some());
        demands.resize(free_from.len().max(declared.map_or(0, |it| it + 1)), Demand::default());
        Some(if is_fixed { Columns::fixed } else { Columns::automatic }(demands, claims))
    }

    fn demand(
        &self,
        edits: &mut TemporaryEdits<'_>,
        gauge: &Gauge,
        cell: NodeId,
        is_fixed: bool,
    ) -> Demand {
        let edges =
            crate::mends::edges(edits.node(cell)).iter().map(|it| it.left + it.right).sum::<f32>();
        let is_outer =
            edits.style(cell).is_some_and(|it| it.clone_box_sizing() == BoxSizing::BorderBox);
        let outer = |size: f32| if is_outer { size.max(edges) } else { size + edges };
        let content = if is_fixed {
            [0.0, if is_outer { 0.0 } else { edges }]
        } else if let Some(text) = plain_text_widths(edits.node(cell)) {
            text.map(|width| width + edges)
        } else {
            gauge.measure(edits, cell)
        };
        self.0.get(&cell).copied().unwrap_or_default().demand(content, outer)
    }
}

/// Has a cell fill its columns and its rows, with its `height` as a minimum.
fn fill_area(cell: &mut Position) {
    let floor = match replace(&mut cell.height, Size::Auto) {
        Size::LengthPercentage(it) if !it.0.has_percentage() => Size::LengthPercentage(it),
        _ => Size::Auto,
    };
    (cell.width, cell.min_width, cell.max_width) = (Size::Auto, Size::Auto, MaxSize::None);
    (cell.min_height, cell.max_height) = (floor, MaxSize::None);
}

/// A table as Blitz has built it.
pub(super) struct Grid {
    pub(super) table: NodeId,
    /// In order, each with the number of its row.
    pub(super) cells: Vec<(NodeId, usize)>,
    pub(super) gap: f32,
    pub(super) is_fixed: bool,
}

fn declared_columns(table: &Node) -> Vec<Demand> {
    fn parts(parent: &Node) -> impl Iterator<Item = (&Node, DisplayInside, Sizes)> {
        parent.children.iter().filter_map(|&id| {
            let style = parent.with(id).primary_styles()?;
            let inside = style.clone_display().inside();
            matches!(inside, DisplayInside::TableColumn | DisplayInside::TableColumnGroup)
                .then(|| (parent.with(id), inside, Sizes::of(&style)))
        })
    }
    let elements = parts(table).flat_map(|(node, inside, sizes)| {
        let columns = parts(node).filter(|_| inside == DisplayInside::TableColumnGroup);
        let or_group = |own| if own == Sizes::default() { sizes } else { own };
        let columns = Vec::from_iter(columns.map(|(column, _, own)| (column, or_group(own))));
        if columns.is_empty() { vec![(node, sizes)] } else { columns }
    });
    let demands = elements.flat_map(|(node, mut sizes)| {
        sizes.length.take_if(|length| *length == 0.0);
        repeat_n(sizes.demand([0.0; 2], |it| it), number(node, local_name!("span")).into())
    });
    demands.take(MAX_COLUMNS as usize).collect()
}

/// The narrowest and the widest that a cell's content can be, if it is only text. Most cells of a
/// large table are, and this needs no layout.
fn plain_text_widths(cell: &Node) -> Option<[f32; 2]> {
    let has_boxes = cell.layout_children.borrow().as_ref().is_some_and(|boxes| !boxes.is_empty());
    if has_boxes || !cell.primary_styles()?.get_inherited_text().text_indent.length.is_zero() {
        return None;
    }
    let Some(text) = &cell.element_data()?.inline_layout_data else { return Some([0.0; 2]) };
    let widths = text.layout.calculate_content_widths();
    Some([widths.min, widths.max].map(|it| if it > 0.0 { it + SLACK } else { 0.0 }))
}

/// Boxes that have Blitz measure a cell. It lays out nothing but a document's root, so they stand in
/// for that.
pub(super) struct Gauge {
    root: NodeId,
    /// One is as narrow as its content allows, and one as wide.
    holders: [NodeId; 2],
}

impl Gauge {
    pub(super) fn new(edits: &mut TemporaryEdits<'_>) -> Self {
        let [root, holders @ ..] = [Size::Auto, Size::MinContent, Size::MaxContent].map(|width| {
            let id = edits.loose_box(Display::Block);
            edits.style_own_box(id, |style| style.mutate_position().width = width);
            id
        });
        Self { root, holders }
    }

    fn measure(&self, edits: &mut TemporaryEdits<'_>, cell: NodeId) -> [f32; 2] {
        let document = &mut *edits.document;
        let real = replace(&mut document.root_node_mut().children, [self.root].into());
        let widths = self.holders.map(|holder| {
            for (parent, child) in [(self.root, holder), (holder, cell)] {
                if let Some(parent) = document.get_node_mut(parent) {
                    *parent.layout_children.get_mut() = Some([child].into());
                    parent.clear_layout_cache();
                }
            }
            document.resolve_layout();
            document.tree()[holder].unrounded_layout().size.width
        });
        document.root_node_mut().children = real;
        widths
    }
}
