//! The heights of a table's rows. Blitz squeezes them into the table's `height`.

use blitz_dom::node::SpecialElementData;
use blitz_dom::{BaseDocument, NodeId};
use taffy::style_helpers::{auto, length, max_content, minmax, percent};
use taffy::{CompactLength, CoreStyle};

use super::columns::grid_style;

/// A table is as high as its rows, whatever its `height`. Spare height goes to the rows that were
/// given none.
pub(super) fn make_height_a_minimum(document: &mut BaseDocument, table: NodeId) -> Option<()> {
    let node = &document.tree()[table];
    let SpecialElementData::TableRoot(grid) = &node.element_data()?.special_data else {
        return None;
    };
    let height = node.layout_style().size().height;
    let height = height.into_option().map(length).or_else(|| {
        (height.tag() == CompactLength::PERCENT_TAG).then(|| percent(height.value()))
    })?;
    let mut is_sized = Vec::from_iter(grid.rows.iter().map(|row| row.is_constrained));
    for cell in &grid.cells {
        if let Some(is_sized) = is_sized.get_mut(usize::from(cell.row)) {
            *is_sized |= !node.with(cell.node_id).layout_style().min_size().height.is_auto();
        }
    }
    let has_free_rows = is_sized.contains(&false);
    let tracks = grid.rows.iter().zip(is_sized).map(|(row, is_sized)| {
        let max = if is_sized && has_free_rows { max_content() } else { auto() };
        minmax(row.height.map_or(auto(), length), max)
    });
    let tracks = tracks.collect();
    let grid = grid_style(document, table)?;
    (grid.size.height, grid.min_size.height, grid.grid_template_rows) = (auto(), height, tracks);
    Some(())
}
