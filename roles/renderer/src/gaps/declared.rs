//! The declarations that apply to an element and that the table does not have.

use std::collections::HashMap;

use style::custom_properties::Name;
use style::properties::{
    CustomDeclaration, CustomDeclarationValue, LonghandId, LonghandIdSet, NonCustomPropertyId,
    PropertyDeclaration, PropertyDeclarationId, PropertyId,
};
use style::rule_tree::StrongRuleNode;
use style::shared_lock::SharedRwLockReadGuard;
use style::stylesheets::Origin;

use super::element::Element;
use super::table::{self, Support};
use crate::mends::dialect::{RULE_MARKER, marked_property};
use crate::page::svg;

/// What a property that we do not know is set to when it is turned off.
const OFF: [&str; 10] =
    ["", "0", "0px", "auto", "inherit", "initial", "none", "normal", "revert", "unset"];

/// Characters of a value that a description quotes.
const MAX_QUOTED: usize = 60;

/// Many elements share one list of rules, so each list is read once.
#[derive(Default)]
pub(super) struct Declared(HashMap<StrongRuleNode, Vec<Unlisted>>);

pub(super) struct Unlisted {
    pub(super) name: String,
    kind: Kind,
}

enum Kind {
    /// A property that Stylo computes, and that nothing draws.
    Computed(LonghandId),
    /// The marker of a property or a value that Stylo lacks.
    Marker(Name),
    /// A selector or an at-rule.
    Rule,
}

impl Declared {
    pub(super) fn unlisted(&mut self, element: &Element<'_>) -> &[Unlisted] {
        let Some(rules) = &element.style.rules else { return &[] };
        let read = || read(rules, &element.document.guard().read());
        self.0.entry(rules.clone()).or_insert_with(read)
    }
}

fn read(rules: &StrongRuleNode, guard: &SharedRwLockReadGuard<'_>) -> Vec<Unlisted> {
    let of_the_page =
        |rule: &&StrongRuleNode| rule.cascade_level().origin().origin() == Origin::Author;
    // The strongest first.
    let declarations = rules.self_and_ancestors().filter(of_the_page).flat_map(|rule| {
        let block = rule.style_source().into_iter().map(|source| source.read(guard));
        let all = block.flat_map(|block| block.declaration_importance_iter().rev());
        all.filter(|(_, importance)| *importance == rule.importance()).map(|(it, _)| it)
    });
    let mut stronger = LonghandIdSet::new();
    let unlisted = declarations.filter_map(|declaration| match declaration.id() {
        PropertyDeclarationId::Longhand(id) => {
            stronger.insert(id);
            let is_unlisted = table::support_of(id) == Support::Unlisted;
            is_unlisted.then(|| Unlisted { name: id.name().into(), kind: Kind::Computed(id) })
        }
        PropertyDeclarationId::Custom(name) => marked(name, declaration, &stronger),
    });
    unlisted.collect()
}

fn marked(
    marker: &Name,
    declaration: &PropertyDeclaration,
    stronger: &LonghandIdSet,
) -> Option<Unlisted> {
    let name = marked_property(marker)?;
    let value = match declaration {
        PropertyDeclaration::Custom(CustomDeclaration {
            value: CustomDeclarationValue::Unparsed(it),
            ..
        }) => it.css_text(),
        _ => "",
    };
    // Stylo leaves the dashes out of a custom property's name.
    if **marker == RULE_MARKER["--".len()..] {
        return Some(Unlisted { name: value.trim_matches('"').into(), kind: Kind::Rule });
    }
    // A limit tells where this one is drawn.
    if (name, value) == ("display", "-webkit-box") {
        return None;
    }
    let known = PropertyId::parse_enabled_for_all_content(name).ok();
    let is_gap = match known.and_then(|it| Some(it.non_custom_id()?.unaliased())) {
        // It is the value that Stylo lacks.
        Some(id) => longhands(id)
            .any(|id| !stronger.contains(id) && table::support_of(id) != Support::NoEffect),
        None => table::support(name) == Support::Unlisted,
    };
    is_gap.then(|| Unlisted { name: name.into(), kind: Kind::Marker(marker.clone()) })
}

fn longhands(id: NonCustomPropertyId) -> impl Iterator<Item = LonghandId> {
    id.as_longhand().into_iter().chain(id.as_shorthand().into_iter().flat_map(|it| it.longhands()))
}

impl Unlisted {
    /// `None` if it is set to a value that does nothing.
    pub(super) fn describe(&self, element: &Element<'_>) -> Option<String> {
        if element.is_svg() && svg::takes(&self.name) {
            return None;
        }
        let value = |id| element.style.computed_value_to_string(id);
        let value = match &self.kind {
            Kind::Rule => return Some(format!("`{:.MAX_QUOTED$}`", self.name)),
            &Kind::Computed(id) => {
                let (id, initial) = (PropertyDeclarationId::Longhand(id), table::initial_style());
                Some(value(id)).filter(|own| *own != initial.computed_value_to_string(id))
            }
            Kind::Marker(name) => Some(value(PropertyDeclarationId::Custom(name)))
                .filter(|own| !OFF.iter().any(|off| own.trim().eq_ignore_ascii_case(off))),
        };
        Some(format!("`{:.MAX_QUOTED$}: {:.MAX_QUOTED$}`", self.name, value?.trim()))
    }
}
