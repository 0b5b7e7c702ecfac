//! What a page says of itself.

use blitz_dom::{local_name, ns};
use ipc_core::Untrusted;

use super::frame::HtmlFrame;

#[derive(Default)]
pub(super) struct Summary {
    pub(super) title: Untrusted,
    pub(super) meta: Vec<(Untrusted, Untrusted)>,
}

impl Summary {
    pub(super) fn of(frame: &HtmlFrame) -> Self {
        let document = frame.document.borrow();
        let (mut title, mut meta) = (None, Vec::new());
        for (id, element) in frame.notable.iter(&document).filter(|(_, it)| it.name.ns == ns!(html))
        {
            match element.name.local {
                local_name!("title") => title = title.or(Some(id)),
                local_name!("meta") => {
                    let name = element.attr(local_name!("name"));
                    let name = name.or_else(|| element.attr(local_name!("property")));
                    let pair = name.zip(element.attr(local_name!("content")));
                    meta.extend(pair.map(|(name, content)| (name.into(), content.into())));
                }
                _ => {}
            }
        }
        let title = title.map(|id| document.tree()[id].text_content()).unwrap_or_default();
        Self { title: title.split_ascii_whitespace().collect::<Vec<_>>().join(" ").into(), meta }
    }
}
