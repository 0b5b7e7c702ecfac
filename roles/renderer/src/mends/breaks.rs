//! The properties for breaks between sheets, which Stylo lacks, and what a forced one does to layout.

use std::sync::LazyLock;

use blitz_dom::{Atom, MediaType, Node, UserAgentStylesheet};
use style::properties::ComputedValues;
use style::values::computed::Clear;

use super::dialect::{marker, marker_name};
use super::{TemporaryEdits, floats, lineage};

/// For print. It keeps the markers from being inherited, and makes tables' heads and feet repeat.
pub(crate) static DEFAULTS: LazyLock<UserAgentStylesheet> = LazyLock::new(|| {
    UserAgentStylesheet::parse(
        "*, ::before, ::after { --bulkhead-break-before: initial; --bulkhead-break-after: initial;
            --bulkhead-break-inside: initial }
        thead, tfoot { --bulkhead-break-inside: avoid }",
    )
});

static BEFORE: LazyLock<Atom> = LazyLock::new(|| marker_name("break-before"));
static AFTER: LazyLock<Atom> = LazyLock::new(|| marker_name("break-after"));
static INSIDE: LazyLock<Atom> = LazyLock::new(|| marker_name("break-inside"));

/// Whether to break at some place. Of two wishes, the later in this list wins.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Break {
    #[default]
    Auto,
    Avoid,
    Page,
    /// To the next sheet on that side.
    Left,
    Right,
}

impl Break {
    pub(crate) fn before(style: &ComputedValues) -> Self {
        Self::read(style, &BEFORE)
    }

    pub(crate) fn after(style: &ComputedValues) -> Self {
        Self::read(style, &AFTER)
    }

    pub(crate) fn inside(style: &ComputedValues) -> Self {
        Self::read(style, &INSIDE)
    }

    pub(crate) fn is_forced(self) -> bool {
        self >= Self::Page
    }

    fn read(style: &ComputedValues, name: &Atom) -> Self {
        match &*marker(style, name).unwrap_or_default().to_ascii_lowercase() {
            "avoid" | "avoid-page" => Self::Avoid,
            "always" | "page" => Self::Page,
            "left" | "verso" => Self::Left,
            "right" | "recto" => Self::Right,
            _ => Self::Auto,
        }
    }
}

/// A page is laid out as one column, so what starts a sheet has to clear the floats of the last.
pub(super) fn clear_floats(edits: &mut TemporaryEdits<'_>) {
    if *edits.document.media_type() != MediaType::print()
        || edits.find(|_, style| style.clone_float().is_floating()).is_empty()
    {
        return;
    }
    let elements = edits.document.tree().iter().map(|(_, node)| node).filter(|it| is_shown(it));
    let openers = elements.flat_map(|node| {
        let forces = |edge: fn(&ComputedValues) -> Break| {
            node.primary_styles().is_some_and(|it| edge(&it).is_forced())
        };
        let next = forces(Break::after).then(|| next_box(node)).flatten();
        forces(Break::before).then_some(node).into_iter().chain(next)
    });
    for id in Vec::from_iter(openers.map(|node| node.id)) {
        edits.restyle(id, |style| style.mutate_box().clear = Clear::Both);
        floats::part_from_floats(edits, id);
    }
}

/// The element that follows all of `node`.
fn next_box(node: &Node) -> Option<&Node> {
    lineage(node).find_map(|around| {
        let siblings = node.with(around.parent?).children.iter().map(|&id| node.with(id));
        siblings.skip_while(|it| it.id != around.id).skip(1).find(|it| is_shown(it))
    })
}

fn is_shown(node: &Node) -> bool {
    node.is_element() && node.flags.is_in_document() && floats::takes_room(node)
}
