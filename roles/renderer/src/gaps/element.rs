//! What the limits ask of an element.

use blitz_dom::node::{TextBrush, TextLayout};
use blitz_dom::{BaseDocument, ElementData, LocalName, Node, NodeId, local_name, ns};
use blitz_traits::shell::ColorScheme;
use parley::Layout;
use peniko::kurbo::Rect;
use style::properties::{ComputedValues, PropertyDeclarationId};
use style::servo_arc::Arc;
use style::values::computed::{Color, Image};
use style::values::specified::color::ColorSchemeFlags;

use super::place;
use crate::mends::dialect::marker_name;
use crate::mends::lines_of;

/// An element or a `::before` or `::after` that is displayed.
pub(super) struct Element<'a> {
    pub(super) document: &'a BaseDocument,
    pub(super) node: &'a Node,
    pub(super) data: &'a ElementData,
    pub(super) style: Arc<ComputedValues>,
    /// The part of the page that is in the picture.
    pub(super) picture: Rect,
}

impl<'a> Element<'a> {
    pub(super) fn shown(document: &'a BaseDocument, id: NodeId, picture: Rect) -> Option<Self> {
        let node = document.get_node(id)?;
        let (data, style) = (node.element_data()?, Arc::clone(&*node.primary_styles()?));
        let is_shown = !style.clone_display().is_none() && style.get_effects().opacity > 0.0;
        is_shown.then_some(Self { document, node, data, style, picture })
    }

    /// Whether its content is only a fallback, for browsers that lack the element.
    pub(super) fn is_replaced(&self) -> bool {
        ["audio", "canvas", "iframe", "video"].contains(&&*self.data.name.local)
    }

    pub(super) fn is_visible(&self) -> bool {
        place::is_in_picture(self.document, self.node.id, self.picture)
    }

    /// Whether it and all that flows in it lie below the picture. It is quick, and may miss some.
    pub(super) fn is_far_below(&self) -> bool {
        f64::from(self.node.final_layout().location.y) > self.picture.y1
            && self.area().is_some_and(|it| it.y0 > self.picture.y1)
    }

    /// Where it draws in the page.
    pub(super) fn area(&self) -> Option<Rect> {
        place::drawn_area(self.document, self.node.id)
    }

    pub(super) fn is(&self, tag: LocalName) -> bool {
        self.data.name.local == tag
    }

    pub(super) fn is_svg(&self) -> bool {
        self.data.name.ns == ns!(svg)
    }

    /// Whether it is an `<input>` of one of these types.
    pub(super) fn is_input(&self, types: &[&str]) -> bool {
        self.is(local_name!("input"))
            && (self.data.attr(local_name!("type")))
                .is_some_and(|own| types.iter().any(|it| own.eq_ignore_ascii_case(it)))
    }

    /// Whether it is a part of a line, and not a box.
    pub(super) fn is_inline_text(&self) -> bool {
        self.style.clone_display().is_inline_flow()
            && !self.is_svg()
            && self.node.is_non_atomic_inline()
    }

    pub(super) fn children(&self) -> impl Iterator<Item = &'a Node> + use<'a> {
        let node = self.node;
        node.children.iter().map(|&id| node.with(id))
    }

    /// Its children, and its `::before` and `::after`, that are displayed.
    pub(super) fn inside(&self) -> impl Iterator<Item = Self> + use<'a> {
        let Self { document, node, picture, .. } = *self;
        let all = node.children.iter().copied().chain(node.before()).chain(node.after());
        all.filter_map(move |id| Self::shown(document, id, picture))
    }

    pub(super) fn has_text(&self) -> bool {
        self.children().any(|it| it.is_text_node() && !it.is_whitespace_node())
    }

    pub(super) fn is_in_flow(&self) -> bool {
        !self.style.clone_position().is_absolutely_positioned()
            && !self.style.clone_float().is_floating()
    }

    /// Whether it is a table's row or column, or a group of them.
    pub(super) fn is_track(&self) -> bool {
        place::is_track(&self.style)
    }

    pub(super) fn has_background_image(&self) -> bool {
        self.style.get_background().background_image.0.iter().any(|it| *it != Image::None)
    }

    /// Its own lines of text. If it holds blocks too, each run of lines is a paragraph.
    pub(super) fn texts(&self) -> impl Iterator<Item = &'a TextLayout> + use<'a> {
        let node = self.node;
        let anonymous = node.anonymous_blocks.iter().filter_map(|&id| node.tree().get(id));
        [node].into_iter().chain(anonymous).filter_map(lines_of)
    }

    pub(super) fn paragraphs(&self) -> impl Iterator<Item = &'a Layout<TextBrush>> + use<'a> {
        self.texts().map(|it| &it.layout)
    }

    pub(super) fn wraps(&self) -> bool {
        self.paragraphs().any(|it| it.len() > 1)
    }

    pub(super) fn has_background(&self) -> bool {
        self.has_background_image()
            || self.style.get_background().background_color != Color::TRANSPARENT_BLACK
    }

    /// Whether the default colours are the dark ones for it.
    pub(super) fn is_dark(&self) -> bool {
        let offered = self.style.get_inherited_ui().color_scheme.bits;
        offered.contains(ColorSchemeFlags::DARK)
            && (!offered.contains(ColorSchemeFlags::LIGHT)
                || self.document.viewport().color_scheme == ColorScheme::Dark)
    }

    /// The value of a property that Stylo lacks, which is inherited like any marker.
    pub(super) fn marker(&self, property: &str) -> String {
        let name = marker_name(property);
        self.style
            .computed_value_to_string(PropertyDeclarationId::Custom(&name))
            .trim()
            .to_ascii_lowercase()
    }
}
