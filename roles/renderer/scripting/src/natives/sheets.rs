//! Style sheets and declarations. Each sheet is reached through [`open`], and all CSS that a script
//! writes through [`Host::restate_css`](crate::Host::restate_css).

use std::rc::Rc;

use blitz_dom::{CssomError, NodeId, resolved_style_property_names};
use cssparser::{Parser, Token};
use rquickjs::convert::List;
use rquickjs::{Array, Ctx, Exception, FromJs, Object, Value};
use style::context::QuirksMode;
use style::properties::{PropertyDeclarationBlock, PropertyId, parse_style_attribute};
use style::stylesheets::CssRuleType;

use super::{Refusal, Text, define};
use crate::dom::Handle;
use crate::page::Page;

/// Levels of rules that a script can reach. Stylo recurses once for each.
const MAX_NESTING: usize = 16;

/// Sheets that a document may adopt.
const MAX_ADOPTED: usize = 1 << 10;

/// The indices that lead from a sheet to one of its rules.
struct Path(Vec<usize>);

impl<'js> FromJs<'js> for Path {
    fn from_js(ctx: &Ctx<'js>, value: Value<'js>) -> rquickjs::Result<Self> {
        let indices: Vec<_> =
            value.get::<Array>()?.iter().take(MAX_NESTING + 1).collect::<Result<_, _>>()?;
        if indices.len() > MAX_NESTING {
            return Err(Exception::throw_range(ctx, "the rule is nested too deeply"));
        }
        Ok(Self(indices))
    }
}

pub(super) fn define<'js>(native: &Object<'js>, page: &Rc<Page>) -> rquickjs::Result<()> {
    sheets(native, page)?;
    rules(native, page)?;
    attributes(native, page)
}

fn sheets<'js>(native: &Object<'js>, page: &Rc<Page>) -> rquickjs::Result<()> {
    define!(native, ctx, page, {
        fn sheetOwners() {
            let dom = &mut *page.dom.borrow_mut();
            Vec::from_iter(dom.sheet_owners().into_iter().map(|owner| dom.expose(owner)))
        }
        fn sheetEpoch(owner: Handle) {
            let owner = page.dom.borrow().element(owner)?;
            // Opening a sheet may replace it.
            page.host.borrow_mut().open_sheet(owner);
            page.dom.borrow_mut().sheet_epoch(owner)
        }
        fn isSheetDisabled(owner: Handle) {
            let dom = page.dom.borrow();
            dom.document().stylesheet_disabled(dom.element(owner)?)
        }
        fn disableSheet(owner: Handle, is_disabled: bool) {
            let dom = &mut *page.dom.borrow_mut();
            dom.disable_sheet(dom.element(owner)?, is_disabled)
        }
        fn constructSheet(holder: Handle, css: Text) {
            let css = page.host.borrow_mut().restate_css(&css);
            let dom = &mut *page.dom.borrow_mut();
            dom.construct_sheet(dom.element(holder)?, &css)?
        }
        fn adoptSheets(holders: Array<'js>) {
            let holders: Vec<_> = holders.iter().take(MAX_ADOPTED + 1).collect::<Result<_, _>>()?;
            if holders.len() > MAX_ADOPTED {
                return Err(Refusal::Type(format!("at most {MAX_ADOPTED} sheets can be adopted")));
            }
            let dom = &mut *page.dom.borrow_mut();
            let holders =
                holders.into_iter().map(|it| dom.element(it)).collect::<Result<_, _>>()?;
            dom.adopt_sheets(holders)
        }
        fn supports(condition: Text) {
            let rule =
                page.host.borrow_mut().restate_css(&format!("@supports ({}){{}}", &*condition));
            let condition = rule.strip_prefix("@supports ").and_then(|it| it.strip_suffix("{}"));
            condition.is_some_and(|it| page.dom.borrow().document().css_supports_condition(it))
        }
    });
    Ok(())
}

fn rules<'js>(native: &Object<'js>, page: &Rc<Page>) -> rquickjs::Result<()> {
    define!(native, ctx, page, {
        fn ruleCount(owner: Handle, list: Path) {
            let owner = open(&page, owner)?;
            page.dom.borrow().document().stylesheet_rule_count(owner, &list.0).unwrap_or(0)
        }
        fn rule(owner: Handle, path: Path) {
            let owner = open(&page, owner)?;
            let rule = page.dom.borrow().document().stylesheet_rule_info(owner, &path.0);
            rule.map(|rule| {
                let attributes = Vec::from_iter(rule.attributes.into_iter().map(List));
                List((rule.interface, rule.rule_type, rule.css_text, attributes))
            })
        }
        fn insertRule(owner: Handle, list: Path, index: usize, css: Text) {
            insert_rule(&page, open(&page, owner)?, &list.0, index, &css)?
        }
        fn deleteRule(owner: Handle, list: Path, index: usize) {
            let owner = open(&page, owner)?;
            page.dom.borrow_mut().delete_rule(owner, &list.0, index)?
        }
        fn setSelector(owner: Handle, path: Path, selector: Text) {
            let owner = open(&page, owner)?;
            let rule = page.host.borrow_mut().restate_css(&format!("{}{{}}", &*selector));
            let restated = rule.strip_suffix("{}").unwrap_or(&rule);
            if restated != &*selector && restated.contains('{') {
                page.report_unsupported("a selector that a script gives to a rule");
            }
            page.dom.borrow_mut().change_rules(owner, &path.0, restated, |document| {
                document.stylesheet_rule_set_selector_text(owner, &path.0, restated)
            })?
        }
        fn ruleStyle(owner: Handle, path: Path) {
            let owner = open(&page, owner)?;
            let css = page.dom.borrow().document().stylesheet_rule_style_css_text(owner, &path.0);
            css.unwrap_or_default()
        }
        fn setRuleStyle(owner: Handle, path: Path, css: Text) {
            let (owner, css) = (open(&page, owner)?, restate_block(&page, &css));
            page.dom.borrow_mut().change_rules(owner, &path.0, &css, |document| {
                document.stylesheet_rule_style_set_css_text(owner, &path.0, &css)
            })?
        }
    });
    Ok(())
}

/// These work on the text of a block of declarations, such as a `style` attribute.
fn attributes<'js>(native: &Object<'js>, page: &Rc<Page>) -> rquickjs::Result<()> {
    define!(native, ctx, page, {
        fn declaredValue(css: Text, property: Text) {
            let value = || page.dom.borrow().document().style_attr_get_property(&css, &property);
            is_property(&property).then(value)
        }
        fn isImportant(css: Text, property: Text) {
            PropertyId::parse_enabled_for_all_content(&property)
                .is_ok_and(|id| parse_block(&page, &css).property_priority(&id).important())
        }
        fn declaredProperties(css: Text) {
            let block = parse_block(&page, &css);
            Vec::from_iter(block.declarations().iter().map(|it| it.id().name().into_owned()))
        }
        fn computedProperties() {
            resolved_style_property_names().to_vec()
        }
        fn declare(css: Text, property: Text, value: Text, is_important: bool) {
            declare(&page, &css, &property, &value, is_important)
        }
    });
    Ok(())
}

/// Whether a style has a value under this name, which may be that of a custom property.
pub(super) fn is_property(name: &str) -> bool {
    PropertyId::parse_enabled_for_all_content(name).is_ok()
}

/// The owner of a sheet whose rules the page may read.
fn open(page: &Page, owner: Handle) -> Result<NodeId, Refusal> {
    let owner = page.dom.borrow().element(owner)?;
    let refusal = || Refusal::Dom("SecurityError", "the sheet is from another origin".into());
    page.host.borrow_mut().open_sheet(owner).then_some(owner).ok_or_else(refusal)
}

fn insert_rule(
    page: &Page,
    owner: NodeId,
    list: &[usize],
    index: usize,
    css: &str,
) -> Result<(), Refusal> {
    let restated = page.host.borrow_mut().restate_css(css);
    // Blitz has no way to load it, and panics if its URL is not valid.
    if let Ok(Token::AtKeyword(name)) = Parser::new(&restated).next()
        && name.eq_ignore_ascii_case("import")
    {
        page.report_unsupported("an @import that a script inserts");
        return Err(CssomError::NotSupported.into());
    }
    let dom = &mut *page.dom.borrow_mut();
    match dom.insert_rule(owner, list, index, &restated) {
        // It may have been restated as several rules, which must take one index.
        Err(Refusal::Dom("SyntaxError", _)) if restated != css => {
            dom.insert_rule(owner, list, index, &format!("@media all{{{restated}}}"))
        }
        outcome => outcome,
    }
}

fn parse_block(page: &Page, css: &str) -> PropertyDeclarationBlock {
    let base = page.dom.borrow().document().base_url().clone().into();
    parse_style_attribute(css, &base, None, QuirksMode::NoQuirks, CssRuleType::Style)
}

fn restate_block(page: &Page, css: &str) -> String {
    let rule = page.host.borrow_mut().restate_css(&format!("*{{{css}"));
    rule.strip_prefix("*{").unwrap_or(css).into()
}

/// Gives `css` with one property set, or removed if `value` is empty. A mistake is ignored.
fn declare(page: &Page, css: &str, property: &str, value: &str, is_important: bool) -> String {
    let set = |css: &str, property: &str, value: &str| {
        page.dom.borrow().document().style_attr_set_property(css, property, value, is_important)
    };
    let restate = |value: &str| {
        let declaration = restate_block(page, &format!("{property}:{value}"));
        declaration.split_once(':').map(|(name, value)| (name.to_owned(), value.to_owned()))
    };
    let mut css = restate_block(page, css);
    // A value that Stylo lacks is kept as a custom property, which must not outlive it.
    if css.contains("--")
        && let Some((holder, _)) = restate("unknown").filter(|(holder, _)| holder != property)
    {
        css = set(&css, &holder, "").unwrap_or(css);
    }
    let set_restated = || {
        let (property, value) = restate(value).filter(|(_, value)| !value.is_empty())?;
        set(&css, &property, &value)
    };
    set(&css, property, value).or_else(set_restated).unwrap_or(css)
}
