//! Reads a document's style sheets as a printer does.
//!
//! In print, media queries see the default paper, whatever `@page` then makes of it. Stylo asks them of
//! the viewport, so each query that would come out otherwise there is replaced by its right answer.

use blitz_dom::{BaseDocument, NodeId};
use scripting::sheet_of;
use selectors::parser::Component;
use style::context::QuirksMode;
use style::device::Device;
use style::media_queries::{MediaList, MediaQuery};
use style::servo_arc::Arc;
use style::shared_lock::{Locked, SharedRwLockReadGuard, ToCssWithGuard};
use style::stylesheets::{
    CssRule, CustomMediaEvaluator, StyleRule, Stylesheet, StylesheetInDocument,
};
use url::Url;

use super::sheets::{Css, evaluate_again};
use crate::mends::dialect::pages::SHEET;

/// The `@page` rules that apply, restated and in order. `paper` is a device for the default paper.
pub(super) fn read(document: &mut BaseDocument, paper: &Device) -> Vec<Css> {
    let owners = Vec::from_iter(document.stylesheet_owner_nodes());
    owners.into_iter().flat_map(|owner| read_sheet(document, owner, paper)).collect()
}

fn read_sheet(document: &mut BaseDocument, owner: NodeId, paper: &Device) -> Vec<Css> {
    let sheet = sheet_of(document, owner).filter(|it| !it.0.disabled()).cloned();
    let lock = document.guard().clone();
    let (guard, viewport) = (lock.read(), document.stylist_device());
    let mut walk = Walk { guard: &guard, paper, viewport, rules: Vec::new(), wrong: Vec::new() };
    sheet.inspect(|it| walk.sheet(&it.0));
    let Walk { rules, wrong, .. } = walk;
    drop(guard);
    for (list, holds) in &wrong {
        let answer = (!holds).then(MediaQuery::never_matching);
        list.write_with(&mut lock.write()).media_queries = answer.into_iter().collect();
    }
    if !wrong.is_empty() {
        evaluate_again(document, owner);
    }
    rules
}

struct Walk<'a> {
    guard: &'a SharedRwLockReadGuard<'a>,
    paper: &'a Device,
    viewport: &'a Device,
    rules: Vec<Css>,
    /// Each list of queries that Stylo gets wrong, and whether it should hold.
    wrong: Vec<(Arc<Locked<MediaList>>, bool)>,
}

impl Walk<'_> {
    fn sheet(&mut self, sheet: &Stylesheet) {
        let contents = sheet.contents(self.guard);
        if self.holds(&sheet.media) {
            self.rules(contents.rules(self.guard), &contents.url_data.0);
        }
    }

    fn rules(&mut self, rules: &[CssRule], base: &Url) {
        for rule in rules {
            match rule {
                CssRule::Style(style) if is_for_sheets(style.read_with(self.guard)) => {
                    self.rules.push((rule.to_css_string(self.guard), base.clone()));
                }
                CssRule::Import(import) => {
                    let sheet = import.read_with(self.guard).stylesheet.as_sheet();
                    sheet.inspect(|it| self.sheet(it));
                }
                CssRule::Media(media) if !self.holds(&media.media_queries) => {}
                CssRule::Supports(supports) if !supports.enabled => {}
                _ => self.rules(rule.children(self.guard), base),
            }
        }
    }

    fn holds(&mut self, list: &Arc<Locked<MediaList>>) -> bool {
        let [on_paper, in_viewport] = [self.paper, self.viewport].map(|device| {
            let custom = &mut CustomMediaEvaluator::none();
            list.read_with(self.guard).evaluate(device, QuirksMode::NoQuirks, custom)
        });
        if on_paper != in_viewport {
            self.wrong.push((list.clone(), on_paper));
        }
        on_paper
    }
}

fn is_for_sheets(rule: &StyleRule) -> bool {
    let mut parts = rule.selectors.slice().iter().flat_map(|it| it.iter_raw_match_order());
    parts.any(|part| matches!(part, Component::LocalName(it) if &**it.lower_name == SHEET))
}
