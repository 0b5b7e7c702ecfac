//! Changes the rules of style sheets, and charges for them.
//!
//! A sheet is known by its owner: a `<style>`, a `<link>`, or for a constructed sheet an element
//! that stays outside the document. A rule is known by the indices that lead to it.

use blitz_dom::{BaseDocument, CssomError, NodeId, local_name};
use style::context::QuirksMode;
use style::media_queries::MediaList;
use style::servo_arc::Arc;
use style::stylesheets::{AllowImportRules, DocumentStyleSheet, Origin, Stylesheet};

use super::Dom;
use super::budget::TEXT;
use super::cascade::sheet_of;
use crate::natives::Refusal;

/// Bytes that a rule is reckoned to take besides its text.
const RULE: usize = 256;

impl From<CssomError> for Refusal {
    fn from(error: CssomError) -> Self {
        Self::Dom(error.dom_exception_name(), "the style sheet cannot be changed so".into())
    }
}

impl Dom {
    /// A number that changes when `owner` gets another sheet, or `None` if it has none.
    pub(crate) fn sheet_epoch(&mut self, owner: NodeId) -> Option<u32> {
        let sheet = sheet_of(&self.document(), owner)?.clone();
        let (known, epoch) = self.sheet_epochs.entry(owner).or_insert_with(|| (sheet.clone(), 0));
        if *known != sheet {
            (*known, *epoch) = (sheet, epoch.wrapping_add(1));
        }
        Some(*epoch)
    }

    /// Gives `holder` a new sheet, which is disabled. As in browsers, it loses its `@import`s.
    pub(crate) fn construct_sheet(&mut self, holder: NodeId, css: &str) -> Result<(), Refusal> {
        // The sheet would take the place of what Blitz keeps for another element, such as an image.
        if !self.document().tree()[holder].data.is_element_with_tag_name(&local_name!("style")) {
            return Err(Refusal::Type("it is not a <style>".into()));
        }
        self.change_rules(holder, &[], css, |document| {
            let lock = document.guard();
            let sheet = Stylesheet::from_str(
                css,
                document.base_url().clone().into(),
                Origin::Author,
                Arc::new(lock.wrap(MediaList::empty())),
                lock.clone(),
                None,
                None,
                QuirksMode::NoQuirks,
                AllowImportRules::No,
            );
            sheet.set_disabled(true);
            document.add_stylesheet_for_node(DocumentStyleSheet(Arc::new(sheet)), holder);
            Ok(())
        })
    }

    pub(crate) fn disable_sheet(&mut self, owner: NodeId, is_disabled: bool) {
        self.version = self.version.wrapping_add(1);
        self.document.borrow_mut().set_stylesheet_disabled(owner, is_disabled);
    }

    pub(crate) fn insert_rule(
        &mut self,
        owner: NodeId,
        list: &[usize],
        index: usize,
        css: &str,
    ) -> Result<(), Refusal> {
        self.prepare_for(css)?;
        let document = &mut *self.document.borrow_mut();
        let index = document.stylesheet_insert_rule(owner, list, css, index)?;
        self.budget.charge(cost(document, owner, &[list, &[index]].concat()))
    }

    pub(crate) fn delete_rule(
        &mut self,
        owner: NodeId,
        list: &[usize],
        index: usize,
    ) -> Result<(), Refusal> {
        self.prepare_for("")?;
        let document = &mut *self.document.borrow_mut();
        let cost = cost(document, owner, &[list, &[index]].concat());
        document.stylesheet_delete_rule(owner, list, index)?;
        self.budget.refund(cost);
        Ok(())
    }

    /// Makes a change that parses `css` into the rule at `path`, or with no path into the sheet.
    pub(crate) fn change_rules(
        &mut self,
        owner: NodeId,
        path: &[usize],
        css: &str,
        change: impl FnOnce(&mut BaseDocument) -> Result<(), CssomError>,
    ) -> Result<(), Refusal> {
        self.prepare_for(css)?;
        let document = &mut *self.document.borrow_mut();
        let before = cost(document, owner, path);
        change(document)?;
        self.budget.refund(before);
        self.budget.charge(cost(document, owner, path))
    }

    /// Checks that there is room to parse `css`. What it turns into is charged for afterwards.
    fn prepare_for(&mut self, css: &str) -> Result<(), Refusal> {
        self.budget.exchange("", css)?;
        self.budget.exchange(css, "")?;
        self.version = self.version.wrapping_add(1);
        Ok(())
    }
}

/// What the rule at `path` takes, or with no path the sheet.
fn cost(document: &BaseDocument, owner: NodeId, path: &[usize]) -> usize {
    if path.is_empty() {
        let rules = 0..document.stylesheet_rule_count(owner, path).unwrap_or(0);
        return rules.map(|index| cost(document, owner, &[index])).sum();
    }
    let text = document.stylesheet_rule_info(owner, path).map(|rule| rule.css_text);
    text.map_or(0, |text| text.matches('{').count() * RULE + text.len() * TEXT)
}
