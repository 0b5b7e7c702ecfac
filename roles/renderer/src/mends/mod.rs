//! Works around what Blitz lacks or gets wrong. What it would panic on is in [`markup::guard`].
//!
//! Most of it is a [`Disguise`]: changes to the tree that last only while Blitz lays it out or paints
//! it, so that no selector and no script sees them. The tests show each fault in Blitz alone, and so
//! fail once a mend is no longer needed.

mod canvas;
mod disguise;
mod hints;
mod tables;
#[cfg(test)]
mod tests;
mod text;

use std::sync::LazyLock;

use anyrender::recording::RenderCommand;
use anyrender::{Paint, Scene};
use blitz_dom::{BaseDocument, Node, UserAgentStylesheet};
use markup::guard;

use self::disguise::Disguise;
pub(crate) use self::hints::{Hints, enter_quirks_mode};

/// What browsers do by default, and Blitz does not.
pub(crate) static DEFAULTS: LazyLock<UserAgentStylesheet> =
    LazyLock::new(|| UserAgentStylesheet::parse(include_str!("defaults.css")));

/// Styles and lays out a document and its iframes, with animations at the time `clock`.
pub(crate) fn lay_out(document: &mut BaseDocument, clock: f64) {
    // A caption takes its width from its table's layout, and an iframe has styles only after one.
    let has_captions = lay_out_once(document, clock);
    let iframes = document.sub_document_node_ids();
    if has_captions {
        lay_out_once(document, clock);
    }
    for id in iframes {
        if let Some(inner) = document.get_node_mut(id).and_then(Node::subdoc_mut) {
            lay_out(&mut inner.inner_mut(), clock);
        }
    }
}

/// Gives whether there are captions.
fn lay_out_once(document: &mut BaseDocument, clock: f64) -> bool {
    guard::before_layout(document, clock);
    let mut disguise = Disguise::for_layout(document);
    canvas::give_overflow_to_viewport(&mut disguise);
    text::mend_layout(&mut disguise);
    let has_captions = tables::mend(&mut disguise);
    disguise.document.resolve(clock);
    has_captions
}

/// Records the drawing of an area of this size, from the document's scroll position on.
pub(crate) fn record(document: &mut BaseDocument, width: u32, height: u32) -> Scene {
    let (mut scene, mut disguise) = (Scene::default(), Disguise::for_painting(document));
    canvas::give_overflow_to_viewport(&mut disguise);
    canvas::spread_background(&mut disguise);
    text::mend_painting(&mut disguise);
    blitz_paint::paint_scene(&mut scene, disguise.document, 1.0, width, height, 0, 0);
    order_gradient_stops(&mut scene);
    scene
}

/// In CSS, a stop that lies before an earlier one moves up to it.
fn order_gradient_stops(scene: &mut Scene) {
    for command in &mut scene.commands {
        if let RenderCommand::Fill(fill) = command
            && let Paint::Gradient(gradient) = &mut fill.brush
        {
            let mut reached = f32::MIN;
            for stop in gradient.stops.iter_mut() {
                reached = reached.max(stop.offset);
                stop.offset = reached;
            }
        }
    }
}
