//! Restates `style` attributes. Their text stays as it is: only what Stylo made of it is replaced.

use std::borrow::Cow;
use std::collections::HashMap;

use blitz_dom::{BaseDocument, NodeId, RestyleHint, local_name};
use style::context::QuirksMode;
use style::properties::{PropertyDeclarationBlock, parse_style_attribute};
use style::servo_arc::Arc;
use style::shared_lock::Locked;
use style::stylesheets::CssRuleType;

use super::{Scope, restate};

type Block = Arc<Locked<PropertyDeclarationBlock>>;

/// Each element's declarations as they were last left. Blitz makes new ones when the text changes.
#[derive(Default)]
pub(crate) struct StyleAttributes(HashMap<NodeId, Block>);

impl StyleAttributes {
    pub(crate) fn update(
        &mut self,
        document: &mut BaseDocument,
        elements: &[NodeId],
        quirks: QuirksMode,
    ) {
        let (before, base) = (std::mem::take(&mut self.0), document.base_url().clone().into());
        for &id in elements {
            let Some(element) = document.tree()[id].element_data() else { continue };
            let (Some(css), Some(mut block)) =
                (element.attr(local_name!("style")), element.style_attribute.clone())
            else {
                continue;
            };
            if !before.get(&id).is_some_and(|known| Arc::ptr_eq(known, &block)) {
                let css = restate(css, quirks, Scope { has_declarations: true, marker: None });
                // Blitz knows no quirks, such as a length without `px`.
                if matches!(css, Cow::Owned(_)) || quirks == QuirksMode::Quirks {
                    let parsed =
                        parse_style_attribute(&css, &base, None, quirks, CssRuleType::Style);
                    block = Arc::new(document.guard().wrap(parsed));
                    install(document, id, block.clone());
                }
            }
            self.0.insert(id, block);
        }
    }
}

fn install(document: &mut BaseDocument, id: NodeId, block: Block) {
    let Some(node) = document.get_node_mut(id) else { return };
    node.set_restyle_hint(RestyleHint::RESTYLE_STYLE_ATTRIBUTE);
    if let Some(element) = node.element_data_mut() {
        element.style_attribute = Some(block);
    }
}
