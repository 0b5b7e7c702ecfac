//! What a page says of itself.

use blitz_dom::{local_name, ns};
use contracts::{PageState, Progress};

use super::Page;
use super::frame::all_elements;

impl Page {
    pub(crate) fn state(&self, progress: Progress) -> PageState {
        let (mut state, mut title) = (PageState::new(progress), None);
        (state.scroll, state.height) = (self.scroll(), self.extent().1);
        let document = self.top().document.borrow();
        for (id, element) in all_elements(&document).filter(|(_, it)| it.name.ns == ns!(html)) {
            match element.name.local {
                local_name!("title") => drop(title.get_or_insert(id)),
                local_name!("meta") => {
                    let name = element.attr(local_name!("name"));
                    let name = name.or_else(|| element.attr(local_name!("property")));
                    let pair = name.zip(element.attr(local_name!("content")));
                    state.meta.extend(pair.map(|(name, content)| (name.into(), content.into())));
                }
                _ => {}
            }
        }
        let title = title.map(|id| document.tree()[id].text_content()).unwrap_or_default();
        state.title = title.split_ascii_whitespace().collect::<Vec<_>>().join(" ").into();
        state
    }
}
