//! The widths of a table's columns.

use std::collections::HashSet;

use blitz_dom::{NodeId, local_name};
use style::computed_values::box_sizing::T as BoxSizing;
use style::computed_values::table_layout::T as TableLayout;
use style::values::computed::Size;

use super::TemporaryEdits;

/// Columns that the spans in a row may add up to. Blitz counts them in 16 bits.
pub(super) const MAX_COLUMNS: u32 = 4096;

/// Pages give a column less than this share to have it shrink to its content.
const MIN_SHARE: f32 = 0.05;

/// A table, and the cells of each of its rows.
pub(super) type Rows = (NodeId, Vec<Vec<NodeId>>);

pub(super) fn span(edits: &TemporaryEdits<'_>, cell: NodeId) -> u32 {
    let span = edits.node(cell).attr(local_name!("colspan"));
    span.and_then(|span| span.parse::<u16>().ok()).unwrap_or(1).into()
}

/// The columns in a row.
pub(super) fn count(edits: &TemporaryEdits<'_>, cells: &[NodeId]) -> u32 {
    cells.iter().map(|&cell| span(edits, cell)).fold(0, u32::saturating_add)
}

pub(super) fn bound_spans(edits: &mut TemporaryEdits<'_>, cells: &[NodeId]) {
    let mut left = MAX_COLUMNS;
    for &cell in cells {
        let span = span(edits, cell);
        if span > left.max(1) {
            edits.set_attribute(cell, local_name!("colspan"), left.max(1).to_string());
        }
        left = left.saturating_sub(span);
    }
}

/// Blitz applies a cell's percentage width only in a fixed table layout, in which a column does not
/// grow for its content. So this tries a fixed layout on the tables that are not known to be
/// `crowded`, and returns the tables that it changed.
pub(super) fn heed_percentages(
    edits: &mut TemporaryEdits<'_>,
    mut tables: Vec<Rows>,
    crowded: &HashSet<NodeId>,
) -> Vec<Rows> {
    for &(table, _) in tables.iter().filter(|(table, _)| crowded.contains(table)) {
        edits.touch(table);
    }
    tables.retain(|rows| !crowded.contains(&rows.0) && is_shared_out(edits, rows));
    for (table, rows) in &tables {
        edits.restyle(*table, |style| style.mutate_table().table_layout = TableLayout::Fixed);
        for &cell in rows.first().into_iter().flatten() {
            edits.restyle(cell, |it| it.mutate_position().box_sizing = BoxSizing::BorderBox);
        }
    }
    tables
}

/// Whether the first row has every column, and plainly shares the table's width out among them.
fn is_shared_out(edits: &TemporaryEdits<'_>, (table, rows): &Rows) -> bool {
    let (Some(cells), Some(style)) = (rows.first(), edits.style(*table)) else { return false };
    let share = |&cell: &NodeId| match &edits.style(cell)?.get_position().width {
        Size::LengthPercentage(width) => width.0.to_percentage().map(|share| share.0),
        _ => None,
    };
    let shares = Vec::from_iter(cells.iter().filter_map(share));
    let left = 1.0 - shares.iter().sum::<f32>();
    cells.len() > 1
        && !shares.is_empty()
        && !style.get_position().width.is_auto()
        && style.clone_table_layout() == TableLayout::Auto
        && rows.iter().all(|row| count(edits, row) as usize <= cells.len())
        && shares.iter().all(|&share| share >= MIN_SHARE)
        && match cells.len() - shares.len() {
            0 => left.abs() < MIN_SHARE,
            others => left / others as f32 >= MIN_SHARE,
        }
}

/// The tables in which a cell's content overflows, after layout.
pub(super) fn crowded(edits: &TemporaryEdits<'_>, tables: Vec<Rows>) -> HashSet<NodeId> {
    let overflows = |&cell: &NodeId| {
        let layout = edits.node(cell).final_layout();
        layout.scrollable_overflow_rect.right > layout.size.width + 1.0
    };
    let crowded = tables.into_iter().filter(|(_, rows)| rows.iter().flatten().any(overflows));
    crowded.map(|(table, _)| table).collect()
}
