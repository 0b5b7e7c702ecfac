//! Collapsed borders. Blitz draws the first cell's border around every cell, and leaves room for
//! it twice. So a table is laid out with separate borders, of which only the wider at each edge is kept.

use blitz_dom::NodeId;
use style::Zero;
use style::computed_values::border_collapse::T as BorderCollapse;
use style::computed_values::direction::T as Direction;
use style::properties::ComputedValues;
use style::values::computed::{BorderSideWidth, BorderSpacing, BorderStyle, Color};

use super::cells::{MAX_COLUMNS, row_span, span};
use super::{Part, children, part, part_of};
use crate::mends::TemporaryEdits;

/// One side of a border.
#[derive(Clone, PartialEq)]
struct Edge {
    width: BorderSideWidth,
    style: BorderStyle,
    colour: Color,
}

/// `None` where there is no line.
type Edges = [Option<Edge>; 4];

const TOP: usize = 0;
const RIGHT: usize = 1;
const BOTTOM: usize = 2;
const LEFT: usize = 3;

struct Cell {
    id: NodeId,
    own: Edges,
    /// The cell's own edges, each replaced by its row's where that is wider.
    edges: Edges,
    /// For each side: whether it loses to a wider or an earlier edge along some part of it, and
    /// whether it wins along some part.
    is_beaten: [bool; 4],
    is_needed: [bool; 4],
}

pub(in crate::mends) fn collapse(edits: &mut TemporaryEdits<'_>) {
    let is_collapsed = |style: &ComputedValues| {
        part_of(style) == Part::Table && style.clone_border_collapse() == BorderCollapse::Collapse
    };
    for table in edits.find(|_, style| is_collapsed(style)) {
        // Such a table has no padding.
        if crate::mends::edges(edits.node(table))[1] != taffy::Rect::ZERO {
            edits.restyle(table, |style| {
                let it = style.mutate_padding();
                [it.padding_top, it.padding_right, it.padding_bottom, it.padding_left] =
                    [0.0; 4].map(crate::mends::pixels);
            });
        }
        let cells = resolve(edits, table);
        let is_bare = |edges: &Edges| edges.iter().all(Option::is_none);
        if is_bare(&edges(edits, table)) && cells.iter().all(|cell| is_bare(&cell.edges)) {
            continue;
        }
        edits.restyle(table, |style| {
            let table = style.mutate_inherited_table();
            (table.border_collapse, table.border_spacing) =
                (BorderCollapse::Separate, BorderSpacing::zero());
        });
        for Cell { id, own, mut edges, is_beaten, is_needed } in cells {
            for side in [TOP, RIGHT, BOTTOM, LEFT] {
                edges[side].take_if(|_| is_beaten[side] && !is_needed[side]);
            }
            if edges != own {
                edits.restyle_quietly(id, |style| set_edges(style, edges));
            }
            // Most cells lose an edge, and only those whose edges have changed need new boxes.
            let [border, _] = crate::mends::edges(edits.node(id));
            if border != edits.node(id).unrounded_layout().border {
                edits.touch(id);
            }
        }
    }
}

/// The table's cells, with each edge compared against the neighbouring cells and the table's
/// border.
fn resolve(edits: &TemporaryEdits<'_>, table: NodeId) -> Vec<Cell> {
    let outline = edges(edits, table);
    let is_reversed = edits.style(table).is_some_and(|it| it.clone_direction() == Direction::Rtl);
    let (start, finish) = if is_reversed { (RIGHT, LEFT) } else { (LEFT, RIGHT) };
    let mut cells = Vec::<Cell>::new();
    // For each column, its latest cell and the row at which that ends.
    let mut latest = Vec::<Option<(usize, usize)>>::new();
    for (number, row) in rows(edits, table).into_iter().enumerate() {
        let (of_row, ids) = (edges_of_row(edits, row), children(edits, row, Part::Cell));
        let mut column = 0;
        for (place, &id) in ids.iter().enumerate() {
            while latest.get(column).is_some_and(|it| it.is_some_and(|(_, end)| end > number)) {
                column += 1;
            }
            let own = edges(edits, id);
            let mut touches_row = [true; 4];
            (touches_row[start], touches_row[finish]) = (place == 0, place + 1 == ids.len());
            let edges = std::array::from_fn(|side| {
                let is_wider = touches_row[side] && width(&of_row[side]) > width(&own[side]);
                if is_wider { of_row[side].clone() } else { own[side].clone() }
            });
            let index = cells.len();
            cells.push(Cell { id, own, edges, is_beaten: [false; 4], is_needed: [false; 4] });
            match column.checked_sub(1).and_then(|before| latest[before]) {
                Some((before, _)) => contest(&mut cells, (before, finish), (index, start)),
                None => cells[index].meet(start, &outline[start]),
            }
            // Past the bound on columns, a cell still takes one.
            let room = (MAX_COLUMNS as usize).saturating_sub(column);
            let end = column + (span(edits, id) as usize).min(room).max(1);
            let height = row_span(edits, id);
            latest.resize(latest.len().max(end), None);
            for slot in &mut latest[column..end] {
                match slot.replace((index, number + height)) {
                    Some((above, _)) => contest(&mut cells, (above, BOTTOM), (index, TOP)),
                    None => cells[index].meet(TOP, &outline[TOP]),
                }
            }
            column = end;
        }
        if let Some(&Some((last, _))) = latest.last() {
            cells[last].meet(finish, &outline[finish]);
        }
    }
    for (lowest, _) in latest.into_iter().flatten() {
        cells[lowest].meet(BOTTOM, &outline[BOTTOM]);
    }
    cells
}

/// A row's own edges, each replaced by its group's where the row lies on that and it is wider.
fn edges_of_row(edits: &TemporaryEdits<'_>, row: NodeId) -> Edges {
    let mut own = edges(edits, row);
    let is_group = |&id: &NodeId| edits.style(id).is_some_and(|it| part_of(&it) == Part::Group);
    let Some(group) = edits.node(row).parent.filter(is_group) else { return own };
    let mut rows =
        edits.node(group).children.iter().filter(|&&id| part(edits.node(id)) == Part::Row);
    let touches = [rows.clone().next() == Some(&row), true, rows.next_back() == Some(&row), true];
    for ((own, of_group), touches) in own.iter_mut().zip(edges(edits, group)).zip(touches) {
        if touches && width(&of_group) > width(own) {
            *own = of_group;
        }
    }
    own
}

impl Cell {
    fn meet(&mut self, side: usize, other: &Option<Edge>) {
        self.note(side, width(other) >= width(&self.edges[side]));
    }

    fn note(&mut self, side: usize, has_lost: bool) {
        self.is_beaten[side] |= has_lost;
        self.is_needed[side] |= !has_lost;
    }
}

/// Of two edges that are equally wide, the earlier cell's stays.
fn contest(cells: &mut [Cell], (earlier, its_side): (usize, usize), (later, side): (usize, usize)) {
    let is_earlier_kept =
        width(&cells[earlier].edges[its_side]) >= width(&cells[later].edges[side]);
    cells[earlier].note(its_side, !is_earlier_kept);
    cells[later].note(side, is_earlier_kept);
}

fn rows(edits: &TemporaryEdits<'_>, table: NodeId) -> Vec<NodeId> {
    let rows_of = |&id: &NodeId| match edits.style(id).map(|style| part_of(&style)) {
        Some(Part::Group) => children(edits, id, Part::Row),
        Some(Part::Row) => vec![id],
        _ => Vec::new(),
    };
    edits.node(table).children.iter().flat_map(rows_of).collect()
}

fn width(edge: &Option<Edge>) -> i32 {
    edge.as_ref().map_or(0, |edge| edge.width.0.0)
}

fn edges(edits: &TemporaryEdits<'_>, id: NodeId) -> Edges {
    let Some(style) = edits.node(id).primary_styles() else { return Edges::default() };
    let it = style.get_border();
    let sides = [
        (&it.border_top_width, it.border_top_style, &it.border_top_color),
        (&it.border_right_width, it.border_right_style, &it.border_right_color),
        (&it.border_bottom_width, it.border_bottom_style, &it.border_bottom_color),
        (&it.border_left_width, it.border_left_style, &it.border_left_color),
    ];
    sides.map(|(width, style, colour)| {
        let is_drawn = !style.none_or_hidden() && !width.0.is_zero();
        is_drawn.then(|| Edge { width: width.clone(), style, colour: colour.clone() })
    })
}

fn set_edges(style: &mut ComputedValues, edges: Edges) {
    let it = style.mutate_border();
    let sides = [
        (&mut it.border_top_width, &mut it.border_top_style, &mut it.border_top_color),
        (&mut it.border_right_width, &mut it.border_right_style, &mut it.border_right_color),
        (&mut it.border_bottom_width, &mut it.border_bottom_style, &mut it.border_bottom_color),
        (&mut it.border_left_width, &mut it.border_left_style, &mut it.border_left_color),
    ];
    for ((width, style, colour), edge) in sides.into_iter().zip(edges) {
        match edge {
            Some(edge) => (*width, *style, *colour) = (edge.width, edge.style, edge.colour),
            None => *style = BorderStyle::None,
        }
    }
}
