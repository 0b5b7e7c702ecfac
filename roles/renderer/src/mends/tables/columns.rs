//! The widths of a table's columns. Blitz lays a table out as a grid, sized by its first row, whose
//! tracks get equal parts of any spare width. This gives that grid other tracks.
//!
//! Tracks are exact for one width of the table, which only a layout can tell, and which may depend
//! on an outer table's tracks. So layouts repeat until the widths stay. Blitz reuses the rest.

use std::mem::{replace, take};
use std::sync::Arc;

use blitz_dom::node::SpecialElementData;
use blitz_dom::{Atom, BaseDocument, Node, NodeId};
use style::computed_values::table_layout::T as TableLayout;
use style::selector_parser::RestyleDamage;
use style::values::computed::{Display, Size};
use taffy::style_helpers::{length, minmax, percent};
use taffy::{BoxSizing, CoreStyle, ResolveOrZero};

use super::Tables;
use super::cells::{Cells, Gauge, Grid};
use super::rows;
use super::widths::Columns;
use crate::mends::{TemporaryEdits, floats, pixels};

/// Layouts in which tracks are fitted. Each settles at least one level of nested tables. Those that lie deeper
/// may keep the columns of an earlier width.
const MAX_LAYOUTS: usize = 32;

/// CSS pixels by which a table's width may change and its tracks stay.
const TOLERANCE: f32 = 0.05;

/// A table's grid, to be changed. Blitz does not export its type, so no function can return it.
macro_rules! grid_of {
    ($table:expr) => {
        match $table.element_data_mut().map(|it| &mut it.special_data) {
            Some(SpecialElementData::TableRoot(grid)) => Arc::get_mut(grid),
            _ => None,
        }
    };
}

/// Lays the document out, with the columns of `tables` as wide as CSS has them.
pub(in crate::mends) fn lay_out(edits: &mut TemporaryEdits<'_>, tables: &Tables, clock: f64) {
    let mut has_changed = false;
    for &id in &tables.all {
        // Blitz builds an iframe's boxes by itself, without the mends.
        if !is_fitted(edits.node(id)) {
            edits.touch(id);
        }
        has_changed |= edits.node(id).has_damaged_descendants();
    }
    floats::forget_layouts(edits);
    if has_changed {
        build_boxes(edits, clock);
    } else {
        edits.document.resolve(clock);
        if tables.all.iter().all(|&id| is_fitted(edits.node(id))) {
            return;
        }
    }
    settle(edits, &tables.cells);
    // Only `resolve` works out what is painted where. It also replaces animated styles, into which
    // the grids may point.
    for id in Vec::from_iter(boxes(edits.document).map(|node| node.id)) {
        if let Some(node) = edits.document.get_node_mut(id) {
            node.insert_damage(RestyleDamage::RECALCULATE_OVERFLOW);
        }
    }
    let _kept = Vec::from_iter(tables.with_calc.iter().map(|&id| edits.style(id)));
    floats::forget_layouts(edits);
    edits.document.resolve(clock);
}

/// Whether its tracks are for the width that it has. That width is noted in the grid's `flex_grow`,
/// which Blitz does not read, so that the note goes when the grid does.
fn is_fitted(table: &Node) -> bool {
    let Some(SpecialElementData::TableRoot(grid)) = table.element_data().map(|it| &it.special_data)
    else {
        return true;
    };
    (grid.style.flex_grow - table.unrounded_layout().size.width).abs() <= TOLERANCE
}

/// Has Blitz build the boxes and lay none out, which would be in vain with its own tracks. It builds
/// the document's boxes, and lays out those of the document's first child: an empty stand-in.
fn build_boxes(edits: &mut TemporaryEdits<'_>, clock: f64) {
    if edits.document.is_animating() {
        edits.document.resolve_stylist(clock);
    }
    let (root, stand_in) = (edits.document.root_element().id, edits.loose_box(Display::Block));
    let top = edits.document.root_node_mut();
    top.clear_damage_mut();
    *top.layout_children.get_mut() = Some([root].into());
    let real = replace(&mut top.children, [stand_in].into());
    // Blitz finds what has changed through the stand-in, and must not style anything through it.
    if let Some(node) = edits.document.get_node_mut(stand_in) {
        node.children.push(root);
        node.clear_damage_mut();
        node.unset_dirty_descendants();
        node.mark_damaged();
    }
    edits.document.resolve(clock);
    if let Some(node) = edits.document.get_node_mut(stand_in) {
        node.children.clear();
    }
    edits.document.root_node_mut().children = real;
}

fn settle(edits: &mut TemporaryEdits<'_>, cells: &Cells) {
    let found = boxes(edits.document).filter(|node| node.flags.is_table_root());
    let found = Vec::from_iter(found.map(|node| node.id));
    let gauge = Gauge::new(edits);
    // Inner tables come first, since they are part of what an outer one's cells measure.
    let tables = found.into_iter().rev().filter_map(|id| Table::measure(edits, cells, &gauge, id));
    let tables = Vec::from_iter(tables);
    floats::forget_layouts(edits);
    lay_out_hollow(edits.document, &tables);
    for round in 0..MAX_LAYOUTS.min(tables.len() + 2) {
        let mut is_settled = true;
        for table in &tables {
            let node = edits.node(table.id);
            if round == 0 || !is_fitted(node) {
                table.fit(edits.document, node.unrounded_layout().size.width);
                is_settled = false;
            }
        }
        if is_settled && round > 0 {
            break;
        }
        floats::forget_layouts(edits);
        edits.document.resolve_layout();
    }
}

/// Finds the widths of the outermost tables, without the cost of laying out their cells.
fn lay_out_hollow(document: &mut BaseDocument, tables: &[Table]) {
    let mut contents = Vec::new();
    for table in tables {
        table.fit(document, table.max + table.spacing);
        let Some(node) = document.get_node_mut(table.id) else { continue };
        let boxes = node.layout_children.take();
        let cells = grid_of!(node).map(|grid| take(&mut grid.cells));
        contents.push((table.id, boxes, cells));
    }
    document.resolve_layout();
    for (id, boxes, cells) in contents {
        let Some(node) = document.get_node_mut(id) else { continue };
        node.layout_children.replace(boxes);
        if let Some((grid, cells)) = grid_of!(node).zip(cells) {
            grid.cells = cells;
        }
    }
}

/// The boxes that are laid out, each before those inside it.
fn boxes(document: &BaseDocument) -> impl Iterator<Item = &Node> {
    let mut unseen = Vec::from_iter(document.try_root_element());
    std::iter::from_fn(move || {
        let node = unseen.pop()?;
        let children = node.layout_children.borrow();
        unseen.extend(children.iter().flatten().filter_map(|&id| document.get_node(id)));
        Some(node)
    })
}

/// The kind of a table's `width`.
#[derive(Clone, Copy, PartialEq)]
enum Width {
    Auto,
    Length(f32),
    Relative,
}

struct Table {
    id: NodeId,
    width: Width,
    columns: Columns,
    /// What the columns take together where there is room.
    max: f32,
    /// The part of its width that is in no column, and the part of that between columns.
    spacing: f32,
    gaps: f32,
}

impl Table {
    /// Also gives it the tracks by which an outer table is to measure it.
    fn measure(
        edits: &mut TemporaryEdits<'_>,
        cells: &Cells,
        gauge: &Gauge,
        id: NodeId,
    ) -> Option<Self> {
        let style = edits.style(id)?;
        let width = match &style.get_position().width {
            Size::LengthPercentage(it) => {
                it.0.to_length().map_or(Width::Relative, |it| Width::Length(it.px()))
            }
            _ => Width::Auto,
        };
        let SpecialElementData::TableRoot(grid) = &edits.node(id).element_data()?.special_data
        else {
            return None;
        };
        let edges = [grid.style.padding, grid.style.border];
        let edges = edges.map(|it| it.resolve_or_zero(None, |_, _| 0.0));
        let edges = edges.iter().map(|it: &taffy::Rect<f32>| it.left + it.right).sum::<f32>();
        let gap = grid.style.gap.width.resolve_or_zero(None, |_, _| 0.0);
        let grid = Grid {
            table: id,
            cells: grid.cells.iter().map(|cell| (cell.node_id, cell.row.into())).collect(),
            gap,
            is_fixed: style.clone_table_layout() == TableLayout::Fixed && width != Width::Auto,
        };
        let columns = cells.columns(edits, gauge, grid)?;
        let gaps = gap * columns.minima().len().saturating_sub(1) as f32;
        let mut table =
            Self { id, width, max: columns.max(), columns, spacing: edges + gaps, gaps };
        table.hold_open(edits, edges)?;
        rows::make_height_a_minimum(edits.document, id);
        table.fit(edits.document, table.max + table.spacing);
        if width == Width::Auto {
            table.max = table.columns.max_with_shares();
        }
        Some(table)
    }

    /// Keeps a `width` or a `max-width` from making it narrower than its columns.
    fn hold_open(&self, edits: &mut TemporaryEdits<'_>, edges: f32) -> Option<()> {
        let given = edits.node(self.id).layout_style().min_size().width;
        if given.into_raw().uses_percentage() {
            return Some(());
        }
        let grid = grid_style(edits.document, self.id)?;
        let edges = if grid.box_sizing == BoxSizing::ContentBox { edges } else { 0.0 };
        let min = self.columns.minima().sum::<f32>() + self.spacing - edges;
        let min = min.max(given.resolve_or_zero(None, |_, _| 0.0));
        grid.min_size.width = length(min);
        // The box around it goes by its style.
        if matches!(self.width, Width::Length(width) if width < min) {
            let min = Size::LengthPercentage(pixels(min));
            edits.restyle_quietly(self.id, |style| style.mutate_position().min_width = min);
        }
        Some(())
    }

    /// Gives it tracks that are exact if it is `width` wide. They leave its narrowest and its widest
    /// size alone, so that the boxes around it do not move.
    fn fit(&self, document: &mut BaseDocument, width: f32) {
        let total = (width - self.spacing).max(0.0);
        let mut limits = Vec::from_iter(self.columns.minima().zip(self.columns.widths(total)));
        // Tracks grow in step until each meets its limit, so the last to do so can have a higher one.
        let growth = |(min, limit): &(f32, f32)| limit - min;
        let spare = self.max - limits.iter().map(|(_, limit)| limit).sum::<f32>();
        if let Some((_, limit)) = limits.iter_mut().max_by(|a, b| growth(a).total_cmp(&growth(b))) {
            *limit += spare.max(0.0);
        }
        let is_stretched = self.width == Width::Relative && spare < -TOLERANCE && total > 0.0;
        let tracks = limits.into_iter().map(|(min, limit)| {
            let max =
                if is_stretched { percent(limit / (total + self.gaps)) } else { length(limit) };
            minmax(length(min), max)
        });
        if let Some(grid) = grid_style(document, self.id) {
            (grid.grid_template_columns, grid.flex_grow) = (tracks.collect(), width);
        }
        let mut next = Some(self.id);
        while let Some(node) = next.and_then(|id| document.get_node_mut(id)) {
            node.clear_layout_cache();
            next = node.layout_parent.get();
        }
    }
}

pub(super) fn grid_style(
    document: &mut BaseDocument,
    table: NodeId,
) -> Option<&mut taffy::Style<Atom>> {
    Some(&mut grid_of!(document.get_node_mut(table)?)?.style)
}
