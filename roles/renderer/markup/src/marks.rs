//! Attributes of the renderer's own, which stand for states that Blitz's selectors cannot match. No
//! script sees them.

use blitz_dom::{Attribute, QualName};

const NAMESPACE: &str = "urn:bulkhead:mark";

/// The name of a mark. The selector `[*|name]` matches it.
pub fn mark(name: &str) -> QualName {
    QualName::new(None, NAMESPACE.into(), name.into())
}

/// Whether an attribute is a mark, and not the page's.
pub fn is_mark(attribute: &Attribute) -> bool {
    &*attribute.name.ns == NAMESPACE
}
