//! The written `impl` block stays, for the child. Its constructors are renamed there, so that
//! nothing makes the object outside the sandbox by mistake.

use proc_macro2::{Group, TokenStream, TokenTree};
use quote::format_ident;
use syn::ext::IdentExt;
use syn::visit_mut::{self, VisitMut};
use syn::{Ident, ImplItem, ItemImpl, Path, Visibility};

use super::signature;

pub(super) fn renamed(constructor: &Ident) -> Ident {
    format_ident!("__{}_in_sandbox", constructor.unraw(), span = constructor.span())
}

/// The block as the child runs it. Its functions can still call its constructors by name.
pub(super) fn rename_constructors(
    mut block: ItemImpl,
    name: &Ident,
    constructors: Vec<&Ident>,
) -> ItemImpl {
    Renamer { object: name, constructors }.visit_item_impl_mut(&mut block);
    block
}

struct Renamer<'a> {
    object: &'a Ident,
    constructors: Vec<&'a Ident>,
}

impl Renamer<'_> {
    fn is_constructor(&self, owner: &Ident, function: &Ident) -> bool {
        (owner == "Self" || owner == self.object) && self.constructors.contains(&function)
    }

    fn rename_in(&self, tokens: TokenStream) -> TokenStream {
        let mut done = Vec::new();
        for token in tokens {
            done.push(match (&done[..], token) {
                (_, TokenTree::Group(group)) => {
                    let mut inside = Group::new(group.delimiter(), self.rename_in(group.stream()));
                    inside.set_span(group.span());
                    inside.into()
                }
                (
                    [.., TokenTree::Ident(owner), TokenTree::Punct(_), TokenTree::Punct(colon)],
                    TokenTree::Ident(function),
                ) if colon.as_char() == ':' && self.is_constructor(owner, &function) => {
                    renamed(&function).into()
                }
                (_, token) => token,
            });
        }
        done.into_iter().collect()
    }
}

impl VisitMut for Renamer<'_> {
    fn visit_macro_mut(&mut self, call: &mut syn::Macro) {
        call.tokens = self.rename_in(std::mem::take(&mut call.tokens));
    }

    fn visit_impl_item_mut(&mut self, item: &mut ImplItem) {
        if let ImplItem::Fn(function) = item {
            if self.constructors.contains(&&function.sig.ident) {
                function.sig.ident = renamed(&function.sig.ident);
                function.vis = Visibility::Inherited;
                function.attrs.retain(|attribute| !signature::is_for_caller(attribute));
            }
            self.visit_block_mut(&mut function.block);
        }
    }

    // `Self` means another type inside a nested item.
    fn visit_item_mut(&mut self, _: &mut syn::Item) {}

    fn visit_path_mut(&mut self, path: &mut Path) {
        if let [owner, function] = &mut path.segments.iter_mut().collect::<Vec<_>>()[..]
            && self.is_constructor(&owner.ident, &function.ident)
        {
            function.ident = renamed(&function.ident);
        }
        visit_mut::visit_path_mut(self, path);
    }
}
