//! Gives tables the boxes that CSS adds around misplaced parts. Blitz drops whatever in a table is
//! no cell, captions too, and stacks the cells that are in no table.

pub(super) mod borders;
mod cells;
pub(super) mod columns;
mod rows;
mod widths;

use blitz_dom::{Node, NodeId, local_name};
use style::computed_values::box_sizing::T as BoxSizing;
use style::computed_values::caption_side::T as CaptionSide;
use style::properties::ComputedValues;
use style::values::computed::{Display, Size};
use style::values::specified::box_::{DisplayInside, DisplayOutside};
use taffy::CoreStyle;

use self::cells::Cells;
use crate::mends::{TemporaryEdits, pixels};

/// Columns that one cell may span, as in HTML.
const MAX_SPAN: u32 = 1000;

/// What a node is to a table.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Part {
    Table,
    Caption,
    Group,
    Row,
    Cell,
    /// Anything else that takes room.
    Content,
    /// White space, a column, or what is hidden or positioned apart.
    Nothing,
}

pub(super) fn part(node: &Node) -> Part {
    let Some(style) = node.primary_styles() else {
        let is_text = node.is_text_node() && !node.is_whitespace_node();
        return if is_text { Part::Content } else { Part::Nothing };
    };
    if style.clone_position().is_absolutely_positioned() {
        return Part::Nothing;
    }
    part_of(&style)
}

pub(super) fn part_of(style: &ComputedValues) -> Part {
    use DisplayInside::{TableFooterGroup, TableHeaderGroup, TableRowGroup};
    let display = style.clone_display();
    match (display.outside(), display.inside()) {
        (_, DisplayInside::Table) => Part::Table,
        (DisplayOutside::TableCaption, _) => Part::Caption,
        (_, TableRowGroup | TableHeaderGroup | TableFooterGroup) => Part::Group,
        (_, DisplayInside::TableRow) => Part::Row,
        (_, DisplayInside::TableCell) => Part::Cell,
        (DisplayOutside::None | DisplayOutside::InternalTable, _) => Part::Nothing,
        _ => Part::Content,
    }
}

/// The tables as they are after mending.
pub(super) struct Tables {
    all: Vec<NodeId>,
    cells: Cells,
    /// The tables and cells that [`has_calc`].
    with_calc: Vec<NodeId>,
    pub(super) has_captions: bool,
}

pub(super) fn mend(edits: &mut TemporaryEdits<'_>) -> Tables {
    let is_inner = |part| matches!(part, Part::Group | Part::Row | Part::Cell);
    let holds_strays = |parent: &Node| {
        parent.primary_styles().is_some_and(|style| {
            matches!(part_of(&style), Part::Content | Part::Cell | Part::Caption)
                && !style.clone_display().is_inline_flow()
        })
    };
    let found = edits.find(|node, style| match part_of(style) {
        Part::Table => true,
        part => is_inner(part) && node.parent.is_some_and(|id| holds_strays(node.with(id))),
    });
    let is_table = |&id: &NodeId| edits.style(id).is_some_and(|it| part_of(&it) == Part::Table);
    let (tables, strays): (Vec<_>, Vec<_>) = found.into_iter().partition(is_table);
    let mut holders = Vec::from_iter(strays.iter().filter_map(|&id| edits.node(id).parent));
    holders.sort();
    holders.dedup();

    let (mut all, mut cells, mut has_captions) = (Vec::new(), Vec::new(), false);
    for table in tables {
        keep_one_head_and_foot(edits, table);
        has_captions |= lift_captions(edits, table);
        cells.extend(mend_table(edits, table, table));
        all.push(table);
    }
    for holder in holders {
        for table in wrap_runs(edits, holder, holder, Display::Table, is_inner) {
            cells.extend(mend_table(edits, table, holder));
            all.push(table);
        }
    }
    let with_calc = all.iter().chain(&cells).copied().filter(|&id| has_calc(edits.node(id)));
    let with_calc = Vec::from_iter(with_calc);
    for &id in &with_calc {
        edits.touch(id);
        edits.touch_again(id);
    }
    Tables { all, cells: Cells::take_sizes(edits, &cells), with_calc, has_captions }
}

/// Only the first head moves to the top, and the first foot to the bottom. Blitz moves them all.
fn keep_one_head_and_foot(edits: &mut TemporaryEdits<'_>, table: NodeId) {
    for kind in [Display::TableHeaderGroup, Display::TableFooterGroup] {
        let mut groups = children(edits, table, Part::Group);
        groups.retain(|&id| edits.style(id).is_some_and(|it| it.clone_display() == kind));
        for later in groups.into_iter().skip(1) {
            edits.restyle(later, |style| style.mutate_box().display = Display::TableRowGroup);
        }
    }
}

/// Blitz's grid for a table points at each `calc()` in the styles of the table and its cells, and
/// reads it even after that style is freed. So such a grid must not outlast one layout.
fn has_calc(node: &Node) -> bool {
    let style = node.layout_style();
    let sizes = [
        style.size().map(|it| it.into_raw()),
        style.min_size().map(|it| it.into_raw()),
        style.max_size().map(|it| it.into_raw()),
    ];
    let sides = [style.padding().map(|it| it.into_raw()), style.inset().map(|it| it.into_raw())];
    let sizes = sizes.into_iter().flat_map(|it| [it.width, it.height]);
    let mut all =
        sizes.chain(sides.into_iter().flat_map(|it| [it.top, it.right, it.bottom, it.left]));
    all.any(|it| it.is_plain_calc() || it.is_fit_content_calc())
}

/// Returns its cells. The new boxes last for as long as those of `owner`.
fn mend_table(edits: &mut TemporaryEdits<'_>, table: NodeId, owner: NodeId) -> Vec<NodeId> {
    wrap_runs(edits, table, owner, Display::TableRow, |it| it != Part::Group && it != Part::Row);
    let mut rows = Vec::new();
    let parts = edits.node(table).children.clone();
    for child in parts {
        match part(edits.node(child)) {
            Part::Group => {
                wrap_runs(edits, child, owner, Display::TableRow, |it| it != Part::Row);
                rows.extend(children(edits, child, Part::Row));
            }
            Part::Row => rows.push(child),
            _ => {}
        }
    }
    let mut wrappers = Vec::new();
    for &row in &rows {
        wrappers.extend(wrap_runs(edits, row, owner, Display::TableCell, |it| it != Part::Cell));
    }
    let rows = Vec::from_iter(rows.into_iter().map(|row| children(edits, row, Part::Cell)));
    cells::bound_spans(edits, &rows);
    wrappers.retain(|&cell| !children(edits, cell, Part::Caption).is_empty());
    if !wrappers.is_empty() {
        let widest = rows.iter().map(|cells| cells::count(edits, cells)).max().unwrap_or(1);
        for cell in wrappers {
            edits.set_attribute(cell, local_name!("colspan"), widest.min(MAX_SPAN).to_string());
        }
    }
    rows.concat()
}

pub(super) fn children(edits: &TemporaryEdits<'_>, parent: NodeId, wanted: Part) -> Vec<NodeId> {
    let all = edits.node(parent).children.iter().copied();
    all.filter(|&id| part(edits.node(id)) == wanted).collect()
}

/// Puts each run of misplaced children in a box, and gives those boxes.
fn wrap_runs(
    edits: &mut TemporaryEdits<'_>,
    parent: NodeId,
    owner: NodeId,
    display: Display,
    is_misplaced: fn(Part) -> bool,
) -> Vec<NodeId> {
    let all = edits.node(parent).children.iter().map(|&id| (id, part(edits.node(id))));
    let starts_run = |&(_, part): &(NodeId, Part)| part != Part::Nothing && is_misplaced(part);
    if !all.clone().any(|child| starts_run(&child)) {
        return Vec::new();
    }
    let mut all = Vec::from_iter(all).into_iter().peekable();
    let (mut kept, mut boxes) = (Vec::new(), Vec::new());
    while let Some(first) = all.next() {
        if !starts_run(&first) {
            kept.push(first.0);
            continue;
        }
        let mut run = vec![first.0];
        while let Some((id, _)) = all.next_if(|it| it.1 == Part::Nothing || starts_run(it)) {
            run.push(id);
        }
        let wrapper = edits.anonymous_box(display, run, parent, owner);
        kept.push(wrapper);
        boxes.push(wrapper);
    }
    edits.set_children(parent, kept);
    boxes
}

/// Makes each caption a block beside its table, as wide as the table was in the last layout.
/// Returns whether it moved any.
fn lift_captions(edits: &mut TemporaryEdits<'_>, table: NodeId) -> bool {
    let captions = children(edits, table, Part::Caption);
    let node = edits.node(table);
    let (Some(parent), Some(style), false) = (node.parent, edits.style(table), captions.is_empty())
    else {
        return false;
    };
    let mut siblings = node.with(parent).children.to_vec();
    // Where a sibling block would be placed or drawn differently from the table, the caption stays
    // inside and becomes a row.
    let has_room = node.with(parent).primary_styles().is_some_and(|parent| {
        use DisplayInside::{Flow, FlowRoot, TableCell};
        matches!(parent.clone_display().inside(), Flow | FlowRoot | TableCell)
    }) && !style.clone_position().is_absolutely_positioned()
        && !node.is_stacking_context_root(false);
    let Some(mut index) = siblings.iter().position(|&id| id == table).filter(|_| has_room) else {
        return false;
    };
    let width = pixels(node.final_layout().size.width);
    let rest = node.children.iter().copied().filter(|&id| part(node.with(id)) != Part::Caption);
    edits.set_children(table, rest.collect());
    for caption in captions {
        let side = edits.style(caption).map(|style| style.clone_caption_side());
        let is_below = side == Some(CaptionSide::Bottom);
        siblings.insert(index + usize::from(is_below), caption);
        index += usize::from(!is_below);
        edits.restyle(caption, |own| {
            let (from, to) = (style.get_box(), own.mutate_box());
            (to.display, to.float, to.clear) = (Display::Block, from.float, from.clear);
            let (from, to) = (style.get_margin(), own.mutate_margin());
            (to.margin_left, to.margin_right) =
                (from.margin_left.clone(), from.margin_right.clone());
            let position = own.mutate_position();
            if position.width.is_auto() {
                position.width = Size::LengthPercentage(width.clone());
                position.min_width = Size::MinContent;
                position.box_sizing = BoxSizing::BorderBox;
            }
        });
    }
    edits.set_children(parent, siblings);
    true
}
