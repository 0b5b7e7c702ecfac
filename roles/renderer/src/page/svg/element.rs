//! An element of an inline SVG, with the page's styles folded into its attributes.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::iter::successors;
use std::rc::Rc;

use blitz_dom::{BaseDocument, Node, NodeId, ns};
use peniko::kurbo::{Affine, Rect, Size, Vec2};
use style::properties::ComputedValues;
use style::servo_arc::Arc;
use style::values::computed::{Length as Pixels, LengthPercentage};
use svgtypes::{Length, TransformOrigin, ViewBox};

use super::cascade::{self, Kind, PROPERTIES};
use super::values::{resolve, substitute, translate};
use crate::mends::lineage;

/// User units in the largest font. It is Chromium's limit.
const MAX_FONT_SIZE: f64 = 10_000.0;

/// Which side of the viewport a percentage is of.
#[derive(Clone, Copy)]
pub(super) enum Axis {
    X,
    Y,
    Diagonal,
}

pub(super) struct Element<'a> {
    pub(super) document: &'a BaseDocument,
    pub(super) node: &'a Node,
    pub(super) tag: &'a str,
    /// What it inherits from: its parent, or the `<use>` that shows it. The outermost has none.
    pub(super) parent: Option<Rc<Self>>,
    pub(super) attributes: BTreeMap<&'a str, Cow<'a, str>>,
    /// `None` inside what is not displayed, as a sheet of icons often is. Blitz styles nothing there.
    pub(super) style: Option<Arc<ComputedValues>>,
    pub(super) font_size: f64,
    /// The viewport that it is in, in user units.
    viewport: Size,
    /// Whether styles set its `transform`, or one of the properties like it.
    is_moved: bool,
}

impl<'a> Element<'a> {
    /// The outermost `<svg>`, in a box of this size.
    pub(super) fn root(document: &'a BaseDocument, id: NodeId, size: Size) -> Option<Rc<Self>> {
        let mut root = Self::read(document, id, None, size)?;
        if let Some(style) = &root.style {
            let of_page =
                PROPERTIES.iter().filter(|it| matches!(it.1, Kind::Inherited | Kind::Text));
            for &(name, _) in of_page {
                let value = root.attributes.entry(cascade::attribute(name)).or_default();
                if value.is_empty() {
                    let inherited = cascade::inherited(style, name);
                    *value = translate(name, &inherited, style, 0.0).unwrap_or(inherited.into());
                }
            }
        }
        root.attributes.retain(|_, value| !value.is_empty());
        for (name, number) in
            [("width", size.width), ("height", size.height), ("font-size", root.font_size)]
        {
            root.attributes.insert(name, number.to_string().into());
        }
        Some(root.into())
    }

    /// An element where it stands in the document.
    pub(super) fn at(document: &'a BaseDocument, id: NodeId) -> Option<Rc<Self>> {
        let is_svg = |node: &&Node| node.element_data().is_some_and(|it| it.name.ns == ns!(svg));
        let mut around = Vec::from_iter(lineage(document.get_node(id)?).take_while(is_svg));
        let root = around.pop()?;
        let (width, height) =
            (root.final_layout().content_box_width(), root.final_layout().content_box_height());
        let root = Self::root(document, root.id, Size::new(width.into(), height.into()))?;
        around.into_iter().rev().try_fold(root, |parent, node| parent.child(node.id))
    }

    /// `None` if the node is no SVG element.
    pub(super) fn child(self: &Rc<Self>, id: NodeId) -> Option<Rc<Self>> {
        Self::read(self.document, id, Some(self.clone()), self.inner_viewport()).map(Rc::new)
    }

    pub(super) fn children(self: &Rc<Self>) -> impl Iterator<Item = Rc<Self>> {
        self.node.children.iter().filter_map(|&id| self.child(id))
    }

    fn read(
        document: &'a BaseDocument,
        id: NodeId,
        parent: Option<Rc<Self>>,
        viewport: Size,
    ) -> Option<Self> {
        let node = document.get_node(id)?;
        let data = node.element_data().filter(|it| it.name.ns == ns!(svg))?;
        let style = node.primary_styles().map(|it| Arc::clone(&it));
        let mut attributes = BTreeMap::new();
        for attribute in data.attrs().iter().filter(|it| it.name.ns != ns!(xmlns)) {
            // SVG 2 needs no `xlink:`, and the decoder no `xml:`.
            let name = attribute.name.local.trim_start_matches("xlink:").trim_start_matches("xml:");
            attributes.entry(name).or_insert(Cow::Borrowed(&*attribute.value));
        }
        let font_size = parent.as_ref().map_or(0.0, |it| it.font_size);
        let tag = &*data.name.local;
        let mut element = Self {
            document,
            node,
            tag,
            parent,
            attributes,
            style,
            font_size,
            viewport,
            is_moved: false,
        };
        element.apply_styles();
        Some(element)
    }

    fn apply_styles(&mut self) {
        if let Some(Cow::Borrowed(css)) = self.attributes.remove("style") {
            for (name, value) in css.split(';').filter_map(|it| it.split_once(':')) {
                let (name, value) = (name.trim(), value.trim_end_matches("!important").trim());
                match self.style {
                    None => drop(self.attributes.insert(name, value.into())),
                    // Browsers allow an SVG element lengths without a unit, which Stylo has dropped.
                    Some(_) if value.parse::<f32>().is_ok() => self.set(name, value.into()),
                    Some(_) => {}
                }
            }
        }
        if let Some(style) = &self.style {
            let declared = cascade::declared(self.document, style);
            self.is_moved = declared.moves && self.parent.is_some();
            for (name, value) in declared.values {
                self.set(name, value.into());
            }
        }
        let Some(style) = self.lineage().find_map(|it| it.style.clone()) else { return };
        let root = self.document.try_root_element().and_then(Node::primary_styles);
        let rem = root.map_or(0.0, |it| it.clone_font_size().used_size().px().into());
        for (name, value) in self.attributes.iter_mut().filter(|(name, _)| **name != "href") {
            if value.contains("var(") {
                *value = substitute(value.to_string(), &style).into();
            }
            if let Some(translated) = translate(name, value, &style, rem) {
                *value = translated;
            }
        }
        self.attributes.retain(|_, value| !value.is_empty());
        if self.parent.is_none() {
            self.font_size = style.clone_font_size().used_size().px().into();
        }
        if let Some(size) = self.get("font-size").and_then(|it| it.trim().parse().ok()) {
            self.font_size =
                resolve(size, self.font_size, self.font_size).clamp(0.0, MAX_FONT_SIZE);
        }
    }

    /// Lets a property take the place of its attribute.
    fn set(&mut self, name: &str, value: Cow<'a, str>) {
        let Some((name, kind)) = cascade::property(name) else { return };
        let is_root = self.parent.is_none();
        let value = match kind {
            Kind::Geometry(tags) if !tags.contains(&self.tag) => return,
            Kind::Geometry(_) if value == "auto" => "".into(),
            Kind::Own if is_root && name != "overflow-x" || name == "transform" => "".into(),
            // Stylo has the root's size right, and `font_size` starts from that.
            _ if is_root && name == "font-size" && value.ends_with(['m', '%']) => "".into(),
            _ => value,
        };
        self.attributes.insert(cascade::attribute(name), value);
    }

    pub(super) fn get(&self, name: &str) -> Option<&str> {
        self.attributes.get(name).map(|it| &**it).filter(|&it| it != "inherit")
    }

    /// Itself, and all that it inherits from.
    pub(super) fn lineage(&self) -> impl Iterator<Item = &Self> {
        successors(Some(self), |it| it.parent.as_deref())
    }

    pub(super) fn inherited(&self, name: &str) -> Option<&str> {
        self.lineage().find_map(|it| it.get(name))
    }

    pub(super) fn is_displayed(&self) -> bool {
        self.get("display") != Some("none")
    }

    /// In user units.
    pub(super) fn length(&self, name: &str, axis: Axis) -> Option<f64> {
        Some(self.resolve(self.get(name)?.trim().parse().ok()?, axis))
    }

    pub(super) fn resolve(&self, length: Length, axis: Axis) -> f64 {
        let Size { width, height } = self.viewport;
        let whole = match axis {
            Axis::X => width,
            Axis::Y => height,
            Axis::Diagonal => width.hypot(height) / std::f64::consts::SQRT_2,
        };
        resolve(length, self.font_size, whole)
    }

    /// `x`, `y`, `width` and `height`. A viewport fills its own unless it says otherwise.
    pub(super) fn area(&self) -> Rect {
        let whole = if matches!(self.tag, "svg" | "symbol") { self.viewport } else { Size::ZERO };
        let user = self.parent.as_deref().filter(|it| it.tag == "use");
        let side = |name, axis| {
            user.and_then(|it| it.length(name, axis))
                .filter(|_| whole != Size::ZERO)
                .or_else(|| self.length(name, axis))
        };
        let place =
            |name, axis| self.length(name, axis).filter(|_| self.parent.is_some()).unwrap_or(0.0);
        let size = (
            side("width", Axis::X).unwrap_or(whole.width),
            side("height", Axis::Y).unwrap_or(whole.height),
        );
        Rect::from_origin_size(
            (place("x", Axis::X), place("y", Axis::Y)),
            (size.0.max(0.0), size.1.max(0.0)),
        )
    }

    pub(super) fn view_box(&self) -> Option<Rect> {
        let ViewBox { x, y, w, h } = self.get("viewBox")?.parse().ok()?;
        Some(Rect::new(x, y, x + w, y + h))
    }

    fn inner_viewport(&self) -> Size {
        match self.tag {
            "svg" | "symbol" => self.view_box().unwrap_or_else(|| self.area()).size(),
            _ => self.viewport,
        }
    }

    /// Whether the decoder would get its transform wrong, if it were given the attributes.
    pub(super) fn has_styled_transform(&self) -> bool {
        self.is_moved || self.get("transform-box").is_some()
    }

    /// From its own units to its parent's. Its `bounds` are asked for only if they matter.
    pub(super) fn transform(&self, bounds: impl FnOnce() -> Option<Rect>) -> Affine {
        let own = self.get("transform").and_then(|it| it.parse::<svgtypes::Transform>().ok());
        if own.is_none() && !self.is_moved {
            return Affine::IDENTITY;
        }
        let reference = match self.get("transform-box") {
            None | Some("view-box") => self.viewport.to_rect(),
            Some(_) => bounds().unwrap_or_default(),
        };
        let origin = self.get("transform-origin").and_then(|it| it.parse::<TransformOrigin>().ok());
        let origin = reference.origin().to_vec2()
            + origin.map_or(Vec2::ZERO, |it| {
                let x = resolve(it.x_offset, self.font_size, reference.width());
                Vec2::new(x, resolve(it.y_offset, self.font_size, reference.height()))
            });
        let own =
            own.map_or(Affine::IDENTITY, |it| Affine::new([it.a, it.b, it.c, it.d, it.e, it.f]));
        let styled = self
            .style
            .as_deref()
            .filter(|_| self.is_moved)
            .and_then(|it| styled_transform(it, reference.size()));
        Affine::translate(origin) * styled.unwrap_or_default() * own * Affine::translate(-origin)
    }
}

/// What `transform`, `translate`, `rotate` and `scale` do together, about the origin.
fn styled_transform(style: &ComputedValues, Size { width, height }: Size) -> Option<Affine> {
    let mut styles = style.get_box().clone();
    let zero = LengthPercentage::new_length(Pixels::new(0.0));
    (styles.transform_origin.horizontal, styles.transform_origin.vertical) = (zero.clone(), zero);
    let [zero, width, height] = [0.0, width, height].map(|it| Pixels::new(it as f32));
    blitz_dom::resolve_2d_transform(&styles, euclid::rect(zero, zero, width, height))
}
