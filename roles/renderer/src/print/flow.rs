//! What a page's layout and styles say about breaking it: a tree of blocks, table rows and lines.

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;
use std::sync::LazyLock;

use blitz_dom::node::SpecialElementData;
use blitz_dom::{Atom, BaseDocument, Node, NodeId};
use peniko::kurbo::Rect;
use style::computed_values::border_collapse::T as BorderCollapse;
use style::properties::ComputedValues;
use style::values::computed::Display;

use super::SLACK;
use super::boxes::PlacedBox;
use crate::gaps::Gaps;
use crate::mends::breaks::Break;
use crate::mends::dialect::{marker, marker_name};

static ORPHANS: LazyLock<Atom> = LazyLock::new(|| marker_name("orphans"));
static WIDOWS: LazyLock<Atom> = LazyLock::new(|| marker_name("widows"));
static PAGE: LazyLock<Atom> = LazyLock::new(|| marker_name("page"));

/// The lines that CSS keeps together at each end of a paragraph, unless it is told otherwise.
const END_LINES: usize = 2;

/// How far what comes before a forced break may reach past it, in CSS pixels, with no text to show.
const OVERLAP: f64 = 4.0;

/// How firmly a block stays on one sheet.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Keep {
    #[default]
    No,
    /// `break-inside: avoid`.
    Preferably,
    /// A line or a row. One that is taller than a sheet starts where it is.
    IfItFits,
    /// An image or the like. One that is taller than a sheet starts on a new one.
    Whole,
}

#[derive(Debug, Default)]
pub(super) struct Block {
    pub(super) area: Rect,
    /// The bottom of it and of all that is in it.
    pub(super) reach: f64,
    /// Its top margin, which is kept after a forced break.
    pub(super) margin: f64,
    pub(super) keep: Keep,
    pub(super) before: Break,
    pub(super) after: Break,
    /// Whether it floats or is positioned, and so has no neighbours to stay with.
    pub(super) is_apart: bool,
    pub(super) children: Vec<Block>,
}

impl Block {
    /// How many lines and images in it have their middle at the height of `area`, and reach into it.
    fn leaves_in(&self, area: Rect) -> usize {
        if self.reach <= area.y0 || self.area.y0 >= area.y1 {
            return 0;
        }
        let is_leaf = self.children.is_empty() && self.keep >= Keep::IfItFits;
        let is_inside = (area.y0..area.y1).contains(&self.area.center().y)
            && !self.area.intersect(area).is_zero_area();
        usize::from(is_leaf && is_inside)
            + self.children.iter().map(|it| it.leaves_in(area)).sum::<usize>()
    }
}

/// A table's head or foot, which shows again at each break in the rest of the table.
#[derive(Debug)]
pub(super) struct Repeated {
    pub(super) area: Rect,
    /// Where such a break lies.
    pub(super) rest: Range<f64>,
    own_leaves: usize,
}

impl Repeated {
    /// `None` if the group's styles do not let it repeat.
    fn new(group: &Block, area: Rect, rest: Range<f64>) -> Option<Self> {
        (group.keep != Keep::No).then(|| Self { area, rest, own_leaves: group.leaves_in(area) })
    }

    /// Whether something else of the page lies there, and would be repeated with it.
    pub(super) fn is_covered(&self, page: &Block) -> bool {
        page.leaves_in(self.area) > self.own_leaves
    }
}

#[derive(Debug, Default)]
pub(crate) struct Flow {
    pub(super) root: Block,
    /// Where the next sheet has to start, from the top down.
    pub(super) forced: Vec<(f64, Break)>,
    pub(super) heads: Vec<Repeated>,
    pub(super) feet: Vec<Repeated>,
    /// The tables whose borders are collapsed, and so are a part of their rows.
    pub(super) outlines: Vec<Rect>,
    gaps: BTreeSet<&'static str>,
}

impl Flow {
    pub(crate) fn of(document: &BaseDocument, gaps: &mut Gaps) -> Self {
        let mut flow = Self::default();
        if let Some(root) = PlacedBox::root(document) {
            flow.root = flow.block(&root);
            // The body's margin makes no sheet.
            flow.root.reach = flow.root.children.iter().map(|it| it.reach).fold(0.0, f64::max);
        }
        flow.forced.sort_by(|a, b| a.0.total_cmp(&b.0));
        flow.gaps.iter().for_each(|what| gaps.add(what));
        flow
    }

    fn block(&mut self, placed: &PlacedBox<'_>) -> Block {
        let (node, mut children) = (placed.node, lines(placed));
        let has_lines = !children.is_empty();
        let boxes = placed.children().into_iter().filter(|it| !it.is_fixed());
        let (positioned, boxes): (Vec<_>, Vec<_>) = boxes.partition(|it| it.node.is_out_of_flow());
        let mut boxes = Vec::from_iter(boxes.iter().map(|it| (it.node.id, self.block(it))));
        children.extend(self.row_groups(placed, &mut boxes));
        children.extend(boxes.into_iter().map(|(_, mut block)| {
            if has_lines && !block.is_apart {
                (block.keep, block.is_apart) = (block.keep.max(Keep::IfItFits), true);
            }
            block
        }));
        let mut block = self.styled(node, placed.area(), children);
        block.margin = block.margin.max(node.final_layout().margin.top.into());
        // They come last, since a break cannot be forced between them and the flow.
        for child in Vec::from_iter(positioned.iter().map(|it| self.block(it))) {
            block.reach = block.reach.max(child.reach);
            block.children.push(child);
        }
        if placed.is_replaced() {
            block.keep = Keep::Whole;
        }
        block
    }

    /// Blitz gives only cells a box. This takes them out of `boxes`, and puts rows around them.
    fn row_groups(
        &mut self,
        placed: &PlacedBox<'_>,
        boxes: &mut Vec<(NodeId, Block)>,
    ) -> Vec<Block> {
        let node = placed.node;
        let Some(SpecialElementData::TableRoot(table)) =
            node.element_data().map(|it| &it.special_data)
        else {
            return Vec::new();
        };
        let mut cells = Vec::from_iter(table.rows.iter().map(|_| Vec::new()));
        let rows = HashMap::<_, _>::from_iter(table.cells.iter().map(|it| (it.node_id, it.row)));
        for (id, block) in std::mem::take(boxes) {
            match rows.get(&id).and_then(|&row| cells.get_mut(usize::from(row))) {
                Some(row) => row.push(block),
                None => boxes.push((id, block)),
            }
        }

        let mut groups = Vec::<(Option<NodeId>, Vec<Block>)>::new();
        for (row, cells) in table.rows.iter().zip(cells) {
            let Some(mut area) = around(&cells) else { continue };
            // A cell that spans rows ends lower.
            area.y1 = cells.iter().map(|it| it.area.y1).fold(area.y1, f64::min);
            let block = self.part(node, Some(row.node_id), area, cells);
            let block = Block { keep: Keep::IfItFits, ..block };
            match groups.last_mut() {
                Some((group, rows)) if *group == row.group => rows.push(block),
                _ => groups.push((row.group, vec![block])),
            }
        }
        let (ids, mut groups): (Vec<_>, Vec<_>) = groups
            .into_iter()
            .map(|(id, rows)| (id, self.part(node, id, around(&rows).unwrap_or_default(), rows)))
            .unzip();
        let is = |id: Option<&Option<NodeId>>, display: Display| {
            let style = id.and_then(|&id| node.tree().get(id?)?.primary_styles());
            style.is_some_and(|it| it.clone_display() == display)
        };
        let whole = around(&groups).unwrap_or_default();
        let collapses =
            |it: &ComputedValues| it.clone_border_collapse() == BorderCollapse::Collapse;
        let outline = node.primary_styles().filter(|it| collapses(it)).map(|_| placed.area());
        self.outlines.extend(outline);
        if let [head, next, ..] = &mut groups[..]
            && is(ids.first(), Display::TableHeaderGroup)
        {
            head.after = head.after.max(Break::Avoid);
            let area = Rect { y1: next.area.y0, ..outline.unwrap_or(head.area) };
            let rest = area.y1 - SLACK..whole.y1 - SLACK;
            self.heads.extend(Repeated::new(head, area, rest));
        }
        if let [.., foot] = &mut groups[1.min(ids.len())..]
            && is(ids.last(), Display::TableFooterGroup)
        {
            foot.before = foot.before.max(Break::Avoid);
            let (area, rest) = (foot.area, whole.y0 + SLACK..foot.area.y0 + SLACK);
            self.feet.extend(Repeated::new(foot, area, rest));
        }
        groups
    }

    /// A row or a group of rows, which may have no element.
    fn part(
        &mut self,
        table: &Node,
        id: Option<NodeId>,
        area: Rect,
        children: Vec<Block>,
    ) -> Block {
        match id.and_then(|id| table.tree().get(id)) {
            Some(node) => self.styled(node, area, children),
            None => self.join(area, children),
        }
    }

    fn styled(&mut self, node: &Node, area: Rect, children: Vec<Block>) -> Block {
        let mut block = self.join(area, children);
        // An anonymous box has inherited its markers.
        let is_styled = |it: &ComputedValues| {
            !node.is_anonymous() || it.pseudo().is_some_and(|it| it.is_before_or_after())
        };
        let Some(style) = node.primary_styles().filter(|it| is_styled(it)) else { return block };
        if marker(&style, &PAGE).is_some_and(|it| !it.eq_ignore_ascii_case("auto")) {
            self.gaps.insert("a named `@page`");
        }
        block.before = block.before.max(Break::before(&style));
        block.after = block.after.max(Break::after(&style));
        block.is_apart = node.is_out_of_flow() || style.clone_float().is_floating();
        if Break::inside(&style) == Break::Avoid {
            block.keep = Keep::Preferably;
        }
        block
    }

    /// Notes the forced breaks between the children. What they wish for at its edges is its own wish.
    fn join(&mut self, area: Rect, children: Vec<Block>) -> Block {
        let mut above = f64::MIN;
        for (one, next) in children.iter().zip(children.iter().skip(1)) {
            above = above.max(one.reach);
            let (wish, below) = (one.after.max(next.before), next.area.y0);
            if wish.is_forced() {
                self.forced.push(((below - next.margin).max(above).min(below), wish));
                if above > below + OVERLAP {
                    self.gaps
                        .insert("a forced break between boxes that overlap or stand side by side");
                }
            }
        }
        let (first, last) = (children.first(), children.last());
        Block {
            area,
            reach: children.iter().map(|it| it.reach).fold(area.y1, f64::max),
            margin: first.filter(|it| it.area.y0 == area.y0).map_or(0.0, |it| it.margin),
            before: first.map(|it| it.before).unwrap_or_default(),
            after: last.map(|it| it.after).unwrap_or_default(),
            children,
            ..Block::default()
        }
    }
}

fn lines(paragraph: &PlacedBox<'_>) -> Vec<Block> {
    let areas = Vec::from_iter(paragraph.lines().map(|(_, area)| area));
    let style = paragraph.node.primary_styles();
    let [orphans, widows] = [&ORPHANS, &WIDOWS].map(|name| {
        style.as_ref().and_then(|it| marker(it, name)?.parse().ok()).unwrap_or(END_LINES)
    });
    let line = |(index, &area): (usize, &Rect)| {
        let strands = index > 0 && (index < orphans || areas.len() - index < widows);
        let before = if strands { Break::Avoid } else { Break::Auto };
        Block { area, reach: area.y1, keep: Keep::IfItFits, before, ..Block::default() }
    };
    areas.iter().enumerate().map(line).collect()
}

fn around(blocks: &[Block]) -> Option<Rect> {
    blocks.iter().map(|it| it.area).reduce(|all, it| all.union(it))
}
