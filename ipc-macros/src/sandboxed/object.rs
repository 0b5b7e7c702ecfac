//! `#[sandboxed]` on an `impl` block: its constructors give a handle, which has its methods.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::ext::IdentExt;
use syn::visit_mut::VisitMut;
use syn::{GenericArgument, Ident, ImplItem, ImplItemFn, ItemImpl, Path, PathArguments};
use syn::{ReceiverKind, Type, Visibility, parse_quote};

use super::crossing;
use super::options::{Options, Role};
use super::renaming::{rename_constructors, renamed};
use super::signature::{self, Checked, GENERIC};
use crate::errors::Errors;

/// What all the functions of one block share.
struct Object<'a> {
    core: &'a Path,
    name: &'a Ident,
    handle: Ident,
}

/// One function of the block.
struct Member<'a> {
    function: &'a ImplItemFn,
    /// A constructor's result has `()` where the object was.
    signature: Checked<'a>,
    kind: MemberKind,
}

enum MemberKind {
    /// It returns the object, or a `Result` or an `Option` of it.
    Constructor { is_wrapped: bool, for_caller: Box<Type> },
    /// `receiver` is the `self` parameter of the handle's method. `object` is the expression that
    /// gives the real object in the child.
    Method { receiver: TokenStream, object: TokenStream },
}

pub(super) fn expand(options: &Options, block: ItemImpl, errors: &mut Errors) -> TokenStream {
    let Some(name) = type_name(&block, errors) else { return quote!(#block) };
    if let Some(reuse) = &options.reuse {
        errors.at(reuse, "an object keeps its process for as long as it lives; remove `reuse`");
    }
    if let Some(count) = &options.max_workers {
        errors.at(count, "each object has one process of its own; remove `max_workers`");
    }
    let handle = format_ident!("{}Handle", name.unraw());
    let object = Object { core: &options.core(), name, handle };
    let functions = block.items.iter().filter_map(|item| match item {
        ImplItem::Fn(function) => Some(function),
        _ => None,
    });
    let members: Vec<_> = functions.filter_map(|it| object.check(it, errors)).collect();
    let constructors: Vec<_> = members.iter().filter(|it| it.is_constructor()).collect();
    let Some(vis) = constructors.iter().map(|it| &it.function.vis).max_by_key(|vis| reach(vis))
    else {
        errors
            .at(name, format!("nothing here makes a `{name}`; add a function that returns `Self`"));
        return quote!(#block);
    };

    let is_sound = errors.is_empty();
    let (mut making, mut methods) = (Vec::new(), Vec::new());
    for (index, member) in (0..).zip(&members) {
        let list = if member.is_constructor() { &mut making } else { &mut methods };
        list.push(object.caller(index, member, is_sound));
    }
    let item = is_sound.then(|| object.item(options, &members));
    let names = constructors.iter().map(|member| &member.function.sig.ident);
    let for_child = rename_constructors(block.clone(), name, names.collect());
    let Object { core, handle, .. } = &object;
    let doc = format!(
        "A [`{name}`] that lives in a sandboxed process.\n\n\
         Dropping this waits for the process to drop the object and exit."
    );
    quote! {
        #for_child
        impl #name { #(#making)* }

        #[doc = #doc]
        #[derive(::core::fmt::Debug)]
        #vis struct #handle(#core::__private::Object);

        impl #handle { #(#methods)* #item }
    }
}

fn type_name<'a>(block: &'a ItemImpl, errors: &mut Errors) -> Option<&'a Ident> {
    if let Some((path, _)) = &block.trait_ {
        errors
            .at(path, "a trait's methods cannot return a `Failure`; sandbox a plain `impl` block");
        return None;
    }
    if !block.generics.params.is_empty() {
        errors.at(&block.generics, GENERIC);
        return None;
    }
    let name = plain_name(&block.self_ty);
    if name.is_none() {
        errors.at(
            &block.self_ty,
            "the handle is named after this type; import it, or give it an alias",
        );
    }
    name
}

fn plain_name(ty: &Type) -> Option<&Ident> {
    match ty {
        Type::Group(group) => plain_name(&group.elem),
        Type::Path(path) if path.qself.is_none() => path.path.get_ident(),
        _ => None,
    }
}

/// Whether the type is one of a few known containers. Any other name may be an alias of `Result`.
fn is_container(ty: &Type) -> bool {
    let Type::Path(path) = ty else { return false };
    let last = path.path.segments.last();
    last.is_some_and(|last| ["Arc", "Box", "Rc", "Vec"].iter().any(|name| last.ident == name))
}

fn reach(vis: &Visibility) -> u8 {
    match vis {
        Visibility::Inherited => 0,
        Visibility::Restricted(_) => 1,
        Visibility::Public(_) => 2,
    }
}

impl Member<'_> {
    fn is_constructor(&self) -> bool {
        matches!(self.kind, MemberKind::Constructor { .. })
    }
}

impl Object<'_> {
    fn check<'a>(&self, function: &'a ImplItemFn, errors: &mut Errors) -> Option<Member<'a>> {
        let mut signature = signature::check(&function.sig, errors);
        signature.rewrite(&mut SpellOutSelf(self.name));
        let kind = match function.sig.receiver() {
            Some(receiver) => {
                let (receiver, object) = match &receiver.kind {
                    ReceiverKind::Value => (quote!(self), quote!(take)),
                    ReceiverKind::Reference(_, _, None) => (quote!(&self), quote!(as_ref)),
                    ReceiverKind::Reference(_, _, Some(_)) => (quote!(&mut self), quote!(as_mut)),
                    _ => {
                        errors.at(
                            receiver,
                            "a sandboxed method takes `self`, `&self` or `&mut self`",
                        );
                        return None;
                    }
                };
                if plain_name(&signature.output) == Some(self.name) {
                    errors.at(
                        &function.sig.output,
                        "the object stays in its process; take `&mut self` and change it there",
                    );
                }
                let core = self.core;
                let object = quote!(#core::__private::made(__object.#object())?);
                MemberKind::Method { receiver, object }
            }
            None => self.constructor(&mut signature, errors)?,
        };
        Some(Member { function, signature, kind })
    }

    fn constructor(&self, signature: &mut Checked<'_>, errors: &mut Errors) -> Option<MemberKind> {
        let (handle, is_wrapped) = (&self.handle, plain_name(&signature.output) != Some(self.name));
        let Some(for_caller) = self.replace_object(&signature.output, parse_quote!(#handle)) else {
            let name = &signature.written.ident;
            errors.at(
                name,
                format!("`{name}` neither takes `self` nor returns `Self`; move it to another `impl` block"),
            );
            return None;
        };
        if is_wrapped && is_container(&signature.output) {
            errors.at(
                &signature.written.output,
                "a constructor returns `Self`, or a `Result` or an `Option` of it",
            );
        }
        signature.output = self.replace_object(&signature.output, parse_quote!(()))?;
        Some(MemberKind::Constructor { is_wrapped, for_caller: Box::new(for_caller) })
    }

    /// `output` with `other` in place of the object, which is all of it or its first type argument.
    fn replace_object(&self, output: &Type, other: Type) -> Option<Type> {
        if plain_name(output) == Some(self.name) {
            return Some(other);
        }
        let mut output = output.clone();
        let Type::Path(path) = &mut output else { return None };
        let PathArguments::AngleBracketed(list) = &mut path.path.segments.last_mut()?.arguments
        else {
            return None;
        };
        let GenericArgument::Type(first) = list.args.first_mut()? else { return None };
        if plain_name(first) != Some(self.name) {
            return None;
        }
        *first = other;
        Some(output)
    }

    /// The function that the parent calls.
    fn caller(&self, index: u32, member: &Member<'_>, is_sound: bool) -> TokenStream {
        let Self { core, handle, .. } = self;
        let Member { function, signature, kind } = member;
        let (head, body) = match kind {
            MemberKind::Method { receiver, .. } => (
                signature.for_caller(core, Some(receiver.clone()), &signature.output),
                crossing::call(core, &quote!(self.0), Some(index), signature),
            ),
            MemberKind::Constructor { is_wrapped, for_caller } => {
                let start = match function.sig.asyncness {
                    Some(_) => quote!(start_async().await),
                    None => quote!(start()),
                };
                let call = crossing::call(core, &quote!(__object), Some(index), signature);
                let wrap = quote!(|()| #handle(__object));
                let wrap = if *is_wrapped { quote!(|__made| __made.map(#wrap)) } else { wrap };
                (
                    signature.for_caller(core, None, for_caller),
                    quote!(let __object = #handle::__item().#start?; #call.map(#wrap)),
                )
            }
        };
        let (attributes, vis) = (signature::caller_attributes(&function.attrs), &function.vis);
        if is_sound {
            quote!(#attributes #[allow(clippy::new_ret_no_self)] #vis #head { #body })
        } else {
            // A placeholder keeps one mistake from failing every call.
            quote!(#attributes #[allow(unused)] #vis #head { ::core::unreachable!() })
        }
    }

    /// The handle's function that holds the role.
    fn item(&self, options: &Options, members: &[Member<'_>]) -> TokenStream {
        let Self { core, name, .. } = self;
        let arms = (0u32..).zip(members).map(|(index, Member { function, signature, kind })| {
            let written = &function.sig.ident;
            let (callee, receiver, keep) = match kind {
                MemberKind::Method { object, .. } => {
                    (written.clone(), Some(object.clone()), quote!(__value))
                }
                MemberKind::Constructor { is_wrapped: true, .. } => (
                    renamed(written),
                    None,
                    quote!(__value.map(|__made| __object = ::core::option::Option::Some(__made))),
                ),
                MemberKind::Constructor { is_wrapped: false, .. } => (
                    renamed(written),
                    None,
                    quote!(__object = ::core::option::Option::Some(__value)),
                ),
            };
            let conditions = function.attrs.iter().filter(|it| it.path().is_ident("cfg"));
            let answer =
                crossing::answer(core, &quote!(#name::#callee), receiver, &keep, signature);
            quote!(#(#conditions)* #index => #answer)
        });
        let item = options.item(Role {
            name,
            signatures: members.iter().map(|member| member.signature.describe()).collect(),
            is_async: members.iter().any(|member| member.function.sig.asyncness.is_some()),
            items: quote!(),
            serve: quote!({
                let mut __object = ::core::option::Option::<#name>::None;
                move |__request| match <::core::primitive::u32 as #core::Message>::decode(__request.input)? {
                    #(#arms,)*
                    __index => ::core::result::Result::Err(#core::__private::unknown_variant(__index)),
                }
            }),
        });
        quote! {
            #[allow(deprecated, unused_assignments, unused_variables, clippy::unit_arg)]
            fn __item() -> &'static #core::__private::Item { #item &__ITEM }
        }
    }
}

/// Replaces `Self` with the type's name, since inside the handle's `impl` it would mean the handle.
struct SpellOutSelf<'a>(&'a Ident);

impl VisitMut for SpellOutSelf<'_> {
    fn visit_ident_mut(&mut self, ident: &mut Ident) {
        if ident == "Self" {
            let span = ident.span();
            *ident = self.0.clone();
            ident.set_span(span);
        }
    }
}
