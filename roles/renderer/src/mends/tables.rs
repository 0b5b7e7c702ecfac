//! Gives tables the boxes that CSS adds around misplaced parts. Blitz drops whatever in a table is
//! no cell, captions too, and stacks the cells that are in no table.

use blitz_dom::{Node, NodeId, local_name};
use style::computed_values::box_sizing::T as BoxSizing;
use style::computed_values::caption_side::T as CaptionSide;
use style::computed_values::table_layout::T as TableLayout;
use style::properties::ComputedValues;
use style::values::computed::{Display, Length, LengthPercentage, Size};
use style::values::generics::NonNegative;
use style::values::specified::box_::{DisplayInside, DisplayOutside};

use super::Disguise;

/// Columns that the spans in a row may add up to. Blitz counts them in 16 bits.
const MAX_COLUMNS: u32 = 4096;

/// Pages give a column less than this share to have it shrink to its content.
const MIN_SHARE: f32 = 0.05;

/// What a node is to a table.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Part {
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

fn part(node: &Node) -> Part {
    let Some(style) = node.primary_styles() else {
        let is_text = node.is_text_node() && !node.is_whitespace_node();
        return if is_text { Part::Content } else { Part::Nothing };
    };
    if style.clone_position().is_absolutely_positioned() {
        return Part::Nothing;
    }
    part_of(&style)
}

fn part_of(style: &ComputedValues) -> Part {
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

/// Gives whether there are captions.
pub(super) fn mend(disguise: &mut Disguise<'_>) -> bool {
    let is_inner = |part| matches!(part, Part::Group | Part::Row | Part::Cell);
    let holds_strays = |parent: &Node| {
        parent.primary_styles().is_some_and(|style| {
            matches!(part_of(&style), Part::Content | Part::Cell | Part::Caption)
                && !style.clone_display().is_inline_flow()
        })
    };
    let found = disguise.find(|node, style| match part_of(style) {
        Part::Table => true,
        part => is_inner(part) && node.parent.is_some_and(|id| holds_strays(node.with(id))),
    });
    let is_table = |&id: &NodeId| disguise.style(id).is_some_and(|it| part_of(&it) == Part::Table);
    let (tables, strays): (Vec<_>, Vec<_>) = found.into_iter().partition(is_table);
    let mut holders = Vec::from_iter(strays.iter().filter_map(|&id| disguise.node(id).parent));
    holders.sort();
    holders.dedup();

    let mut has_captions = false;
    for table in tables {
        has_captions |= lift_captions(disguise, table);
        mend_table(disguise, table, table);
    }
    for holder in holders {
        for table in wrap_runs(disguise, holder, holder, Display::Table, is_inner) {
            mend_table(disguise, table, holder);
        }
    }
    has_captions
}

/// The new boxes last for as long as those of `owner`.
fn mend_table(disguise: &mut Disguise<'_>, table: NodeId, owner: NodeId) {
    wrap_runs(disguise, table, owner, Display::TableRow, |it| it != Part::Group && it != Part::Row);
    let mut rows = Vec::new();
    for child in disguise.node(table).children.to_vec() {
        match part(disguise.node(child)) {
            Part::Group => {
                wrap_runs(disguise, child, owner, Display::TableRow, |it| it != Part::Row);
                rows.extend(children(disguise, child, Part::Row));
            }
            Part::Row => rows.push(child),
            _ => {}
        }
    }
    for &row in &rows {
        wrap_runs(disguise, row, owner, Display::TableCell, |it| it != Part::Cell);
        bound_spans(disguise, row);
    }
    if let Some(&first) = rows.first() {
        heed_percentages(disguise, table, first);
    }
}

fn children(disguise: &Disguise<'_>, parent: NodeId, wanted: Part) -> Vec<NodeId> {
    let all = disguise.node(parent).children.iter().copied();
    all.filter(|&id| part(disguise.node(id)) == wanted).collect()
}

/// Puts each run of misplaced children in a box, and gives those boxes.
fn wrap_runs(
    disguise: &mut Disguise<'_>,
    parent: NodeId,
    owner: NodeId,
    display: Display,
    is_misplaced: fn(Part) -> bool,
) -> Vec<NodeId> {
    let all = disguise.node(parent).children.iter().map(|&id| (id, part(disguise.node(id))));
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
        let wrapper = disguise.anonymous_box(display, run, parent, owner);
        kept.push(wrapper);
        boxes.push(wrapper);
    }
    disguise.set_children(parent, kept);
    boxes
}

/// Makes each caption a block beside its table, as wide as that last was. Gives whether there is any.
fn lift_captions(disguise: &mut Disguise<'_>, table: NodeId) -> bool {
    let captions = children(disguise, table, Part::Caption);
    let node = disguise.node(table);
    let (Some(parent), Some(style), false) =
        (node.parent, disguise.style(table), captions.is_empty())
    else {
        return false;
    };
    let mut siblings = node.with(parent).children.to_vec();
    // Beside the root, or in another table, it stays inside and becomes a row.
    let has_room = matches!(part(node.with(parent)), Part::Content | Part::Cell);
    let Some(mut index) = siblings.iter().position(|&id| id == table).filter(|_| has_room) else {
        return false;
    };
    let width = LengthPercentage::new_length(Length::new(node.final_layout().size.width));
    let rest = node.children.iter().copied().filter(|&id| part(node.with(id)) != Part::Caption);
    disguise.set_children(table, rest.collect());
    for caption in captions {
        let side = disguise.style(caption).map(|style| style.clone_caption_side());
        let is_below = side == Some(CaptionSide::Bottom);
        siblings.insert(index + usize::from(is_below), caption);
        index += usize::from(!is_below);
        disguise.restyle(caption, |own| {
            let (from, to) = (style.get_box(), own.mutate_box());
            (to.display, to.float, to.clear) = (Display::Block, from.float, from.clear);
            let (from, to) = (style.get_margin(), own.mutate_margin());
            (to.margin_left, to.margin_right) =
                (from.margin_left.clone(), from.margin_right.clone());
            let position = own.mutate_position();
            position.width = Size::LengthPercentage(NonNegative(width.clone()));
            position.min_width = Size::MinContent;
            position.box_sizing = BoxSizing::BorderBox;
        });
    }
    disguise.set_children(parent, siblings);
    true
}

fn bound_spans(disguise: &mut Disguise<'_>, row: NodeId) {
    let mut left = MAX_COLUMNS;
    for cell in children(disguise, row, Part::Cell) {
        let span = span(disguise.node(cell));
        if span > left.max(1) {
            disguise.set_attribute(cell, local_name!("colspan"), left.max(1).to_string());
        }
        left = left.saturating_sub(span);
    }
}

fn span(cell: &Node) -> u32 {
    cell.attr(local_name!("colspan")).and_then(|span| span.parse().ok()).unwrap_or(1)
}

/// Blitz heeds a cell's percentage only in a fixed layout, in which a column does not grow for its
/// content. So that is chosen only where the first row plainly shares the table's width out.
fn heed_percentages(disguise: &mut Disguise<'_>, table: NodeId, first_row: NodeId) {
    let cells = children(disguise, first_row, Part::Cell);
    let share = |&cell: &NodeId| match &disguise.style(cell)?.get_position().width {
        Size::LengthPercentage(width) => width.0.to_percentage().map(|share| share.0),
        _ => None,
    };
    let shares = Vec::from_iter(cells.iter().filter_map(share));
    let left = 1.0 - shares.iter().sum::<f32>();
    let is_plain = cells.len() > 1
        && cells.iter().all(|&cell| span(disguise.node(cell)) == 1)
        && !shares.is_empty()
        && shares.iter().all(|&share| share >= MIN_SHARE)
        && match cells.len() - shares.len() {
            0 => left.abs() < MIN_SHARE,
            others => left / others as f32 >= MIN_SHARE,
        };
    if is_plain && disguise.style(table).is_some_and(|it| !it.get_position().width.is_auto()) {
        disguise.restyle(table, |style| style.mutate_table().table_layout = TableLayout::Fixed);
        for cell in cells {
            disguise.restyle(cell, |style| {
                style.mutate_position().box_sizing = BoxSizing::BorderBox;
            });
        }
    }
}
