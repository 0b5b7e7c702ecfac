//! Stylo forgets an animation that has ended, so the next restyle drops what it filled forwards.

use blitz_dom::BaseDocument;
use markup::guard;
use style::data::ElementStyles;
use style::invalidation::element::restyle_hints::RestyleHint;
use style::properties::ComputedValues;
use style::selector_parser::PseudoElement;
use style::servo_arc::Arc;
use style::values::computed::AnimationFillMode as Fill;

/// Restyles the document, and has each animation that was dropped start again at the next restyle.
pub(crate) fn revive(document: &mut BaseDocument, clock: f64) {
    guard::before_layout(document, clock);
    for id in Vec::from_iter(document.tree().iter().map(|(id, _)| id)) {
        let Some(node) = document.get_node_mut(id).filter(|it| it.primary_styles().is_some())
        else {
            continue;
        };
        if node
            .try_stylo_element_data_mut()
            .is_some_and(|it| unfill(&mut it.ensure_init_mut().styles))
        {
            node.set_restyle_hint(RestyleHint::RESTYLE_SELF);
        }
    }
}

/// Returns whether any of an element's styles had lost its animation.
fn unfill(styles: &mut ElementStyles) -> bool {
    let mut is_stale = false;
    if let Some(style) = styles.primary.as_ref().and_then(unfilled) {
        (styles.primary, is_stale) = (Some(style), true);
    }
    for pseudo in [PseudoElement::Before, PseudoElement::After] {
        if let Some(style) = styles.pseudos.get(&pseudo).and_then(unfilled) {
            styles.pseudos.set(&pseudo, style);
            is_stale = true;
        }
    }
    is_stale
}

/// If a style has lost its animation, one from which Stylo takes the animation to have changed.
fn unfilled(style: &Arc<ComputedValues>) -> Option<Arc<ComputedValues>> {
    let own = style.get_ui();
    let is_lost =
        own.animation_fill_mode.0.iter().any(|it| matches!(it, Fill::Forwards | Fill::Both))
            && own.specifies_animations()
            && !style.rules.as_ref()?.has_animation_or_transition_rules();
    is_lost.then(|| {
        let mut changed = ComputedValues::clone(style);
        changed.mutate_ui().animation_fill_mode.0.fill(Fill::None);
        Arc::new(changed)
    })
}
