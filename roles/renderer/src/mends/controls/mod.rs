//! Form controls, and the other elements that browsers draw in their own way.

pub(super) mod details;
pub(super) mod fields;
pub(super) mod legends;
pub(super) mod placeholders;
pub(super) mod selects;
