//! Reads and changes attributes.

use std::borrow::Cow;

use blitz_dom::{Attribute, BaseDocument, NodeId, QualName, local_name, ns};
use markup::guard;

use super::create::is_name;
use super::index::Index;
use super::{Dom, node_mut};
use crate::natives::Refusal;

/// Attributes that scripts may give one element. Each change searches them all.
const MAX_ATTRIBUTES: usize = 1 << 10;

/// An attribute's name as it is written, such as `xlink:href`.
pub(super) fn written(name: &QualName) -> Cow<'_, str> {
    match name.prefix.as_deref() {
        None | Some("") => Cow::Borrowed(&name.local),
        Some(prefix) => format!("{prefix}:{}", &*name.local).into(),
    }
}

fn all(document: &BaseDocument, element: NodeId) -> impl Iterator<Item = &Attribute> {
    document.tree()[element].attrs().unwrap_or_default().iter().filter(|it| !markup::is_mark(it))
}

fn find(document: &BaseDocument, element: NodeId, name: &str) -> Option<Attribute> {
    all(document, element).find(|it| written(&it.name) == name).cloned()
}

impl Dom {
    pub(crate) fn attribute(&self, element: NodeId, name: &str) -> Option<String> {
        find(&self.document(), element, name).map(|attribute| attribute.value)
    }

    pub(crate) fn attribute_names(&self, element: NodeId) -> Vec<String> {
        all(&self.document(), element).map(|it| written(&it.name).into()).collect()
    }

    /// A value that Blitz would panic on takes the attribute away, as the parser's guard does.
    pub(crate) fn set_attribute(
        &mut self,
        id: NodeId,
        name: &str,
        value: &str,
    ) -> Result<(), Refusal> {
        let old = find(&self.document(), id, name);
        let is_full = old.is_none() && all(&self.document(), id).count() >= MAX_ATTRIBUTES;
        let refuse = |reason| Err(Refusal::Dom("InvalidCharacterError", reason));
        if !is_name(name) {
            return refuse(format!("`{name}` is not a valid attribute name"));
        }
        if is_full {
            return refuse(format!("the element already has {MAX_ATTRIBUTES} attributes"));
        }
        let mut document = self.document.borrow_mut();
        let Some(element) = document.tree()[id].element_data() else { return Ok(()) };
        let tag = element.name.local.clone();
        if !guard::allows_attribute(document.base_url(), &tag, &name.into(), value) {
            drop(document);
            self.remove_attribute(id, name);
            return Ok(());
        }
        let name = match old {
            Some(old) => self.budget.exchange(&old.value, value).map(|()| old.name)?,
            None => {
                self.budget.exchange("", &[name, value].concat())?;
                QualName::new(None, ns!(), name.into())
            }
        };
        self.version = self.version.wrapping_add(1);
        // Blitz reads "false" as unchecked, and does nothing with the usual empty value.
        let checks = tag == local_name!("input") && name.local == local_name!("checked");
        let relabels = tag == local_name!("input") && name.local == local_name!("value");
        let is_class = name.local == local_name!("class");
        document.mutate().set_attribute(id, name, if checks { "" } else { value });
        Index::update(self.index.get_mut(), document.get_node(id).filter(|_| is_class).into_iter());
        let node = node_mut(&mut document, id);
        if let Some(element) = node.element_data_mut().filter(|_| checks) {
            element.set_checkbox_input_checked(true);
        }
        let label = node.children.first().copied().filter(|_| relabels);
        if let Some(label) = label {
            document.mutate().set_node_text(label, value);
        }
        Ok(())
    }

    pub(crate) fn remove_attribute(&mut self, id: NodeId, name: &str) {
        let document = &mut *self.document.borrow_mut();
        let Some(old) = find(document, id, name) else { return };
        self.budget.refund((name.len() + old.value.len()) * super::budget::TEXT);
        self.version = self.version.wrapping_add(1);
        let has_sheet = document.node_has_stylesheet(id);
        match node_mut(document, id).element_data_mut() {
            // Blitz would take its stylesheet away, and panics if it has none.
            Some(link)
                if link.name.local == local_name!("link")
                    && old.name.local == local_name!("href")
                    && !has_sheet =>
            {
                link.attrs.remove(&old.name);
            }
            _ => document.mutate().clear_attribute(id, old.name),
        }
    }
}
