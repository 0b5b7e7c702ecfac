//! `#[sandboxed]` on an `impl` block: its constructors give a handle, which has its methods.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::visit_mut::{self, VisitMut};
use syn::{GenericArgument, GenericParam, Ident, ImplItem, ImplItemFn, ItemImpl, Lifetime, Path};
use syn::{PathArguments, PathSegment, ReceiverKind, Type, Visibility, parse_quote};

use super::crossing::{self, Callee, Receiver};
use super::data::bare;
use super::generics::GENERIC;
use super::options::{Options, Role};
use super::output::{Made, handle_of};
use super::renaming::{rename_constructors, renamed};
use super::signature::{self, Checked};
use crate::errors::Errors;

/// What all the functions of one block share.
struct Object<'a> {
    core: &'a Path,
    name: &'a Ident,
    /// Those of an object that borrows, each with a name.
    lifetimes: Vec<Lifetime>,
    options: &'a Options,
}

/// One function of the block.
struct Member<'a> {
    index: u32,
    function: &'a ImplItemFn,
    signature: Checked,
    /// `None` for a constructor. Otherwise it comes with the `self` parameter of the handle's method.
    receiver: Option<(Receiver, TokenStream)>,
}

pub(super) fn expand(options: &Options, block: ItemImpl, errors: &mut Errors) -> TokenStream {
    let Some((name, lifetimes)) = own_type(&block, errors) else { return quote!(#block) };
    let object = Object { core: &options.core(), name, lifetimes, options };
    object.check_options(errors);
    let functions = block.items.iter().filter_map(|item| match item {
        ImplItem::Fn(function) => Some(function),
        _ => None,
    });
    let members = (0..).zip(functions).filter_map(|(index, it)| object.check(index, it, errors));
    let (constructors, methods): (Vec<_>, Vec<_>) = members.partition(|it| it.receiver.is_none());
    if constructors.is_empty() && options.returned.is_none() {
        let problem = format!(
            "nothing here makes a `{name}`; add a function that returns `Self`, or if another object's method \
             returns it, the option `returned`"
        );
        // A function that has been refused may be the constructor.
        if errors.is_empty() {
            errors.at(name, problem);
        }
        return quote!(#block);
    }

    let (core, is_sound) = (object.core, errors.is_empty());
    let public = if constructors.is_empty() { &methods } else { &constructors };
    let vis = public.iter().map(|it| &it.function.vis).max_by_key(|vis| reach(vis));
    let [making, calling] = [&constructors, &methods].map(|members| {
        members.iter().map(|member| object.caller(member, is_sound)).collect::<TokenStream>()
    });
    let kill = methods.iter().all(|it| it.function.sig.ident != "kill").then(|| {
        let doc = "Kills the object's process, and so every object in it, without waiting.";
        quote!(#[doc = #doc] #[allow(dead_code)] #vis fn kill(&self) { self.0.kill() })
    });
    let item = (is_sound && !constructors.is_empty()).then(|| object.item(&constructors, &methods));
    let served = object.served(if is_sound { &methods } else { &[] });
    let names = constructors.iter().map(|member| &member.function.sig.ident);
    let for_child = rename_constructors(block.clone(), name, names.collect());
    let (handle, lifetimes) = (handle_of(name), &object.lifetimes);
    let borrows = lifetimes.iter().map(|_| quote!(::core::default::Default::default()));
    let doc = format!(
        "A [`{name}`] that lives in a sandboxed process.\n\n\
         Dropping this waits for the process to drop the object, and if that was its last, to exit."
    );
    quote! {
        #for_child
        impl<#(#lifetimes),*> #name<#(#lifetimes),*> { #making }
        #served

        #[doc = #doc]
        #[derive(::core::fmt::Debug)]
        #vis struct #handle<#(#lifetimes),*>(#core::__private::Object, #(#core::__private::Borrow<#lifetimes>),*);

        impl<#(#lifetimes),*> #handle<#(#lifetimes),*> { #calling #kill #item }

        #[doc(hidden)]
        impl<#(#lifetimes),*> ::core::convert::From<#core::__private::Object> for #handle<#(#lifetimes),*> {
            fn from(object: #core::__private::Object) -> Self {
                Self(object, #(#borrows),*)
            }
        }
    }
}

/// The name of the block's type, and its lifetimes.
fn own_type<'a>(block: &'a ItemImpl, errors: &mut Errors) -> Option<(&'a Ident, Vec<Lifetime>)> {
    if let Some((path, _)) = &block.trait_ {
        errors
            .at(path, "a trait's methods cannot return a `Failure`; sandbox a plain `impl` block");
        return None;
    }
    if block.generics.params.iter().any(|it| !matches!(it, GenericParam::Lifetime(_))) {
        errors.at(&block.generics, GENERIC);
        return None;
    }
    let found = name_and_lifetimes(&block.self_ty);
    if found.is_none() {
        errors.at(
            &block.self_ty,
            "the handle is named after this type; import it, or give it an alias",
        );
    }
    found
}

fn name_and_lifetimes(ty: &Type) -> Option<(&Ident, Vec<Lifetime>)> {
    let Type::Path(path) = bare(ty) else { return None };
    let only = path
        .path
        .segments
        .first()
        .filter(|_| path.qself.is_none() && path.path.segments.len() == 1)?;
    let PathArguments::AngleBracketed(list) = &only.arguments else {
        return Some((&only.ident, Vec::new()));
    };
    let lifetimes = list.args.iter().enumerate().map(|(index, argument)| match argument {
        GenericArgument::Lifetime(it) if it.ident == "_" => {
            Some(Lifetime { ident: format_ident!("lender{index}"), ..it.clone() })
        }
        GenericArgument::Lifetime(it) if it.ident != "static" => Some(it.clone()),
        _ => None,
    });
    Some((&only.ident, lifetimes.collect::<Option<_>>()?))
}

fn reach(vis: &Visibility) -> u8 {
    match vis {
        Visibility::Inherited => 0,
        Visibility::Restricted(_) => 1,
        Visibility::Public(_) => 2,
    }
}

impl Object<'_> {
    fn check_options(&self, errors: &mut Errors) {
        let Options { reuse, max_workers, returned, .. } = self.options;
        if returned.is_some() {
            let reason =
                "a returned object lives in its maker's process, under its maker's options";
            return self.options.refuse_all_but(&["returned", "returns", "crate"], reason, errors);
        }
        if let Some(reuse) = reuse {
            errors.at(reuse, "an object keeps its process for as long as it lives; remove `reuse`");
        }
        if let Some(count) = max_workers {
            errors.at(count, "each object has one process of its own; remove `max_workers`");
        }
    }

    fn check<'a>(
        &self,
        index: u32,
        function: &'a ImplItemFn,
        errors: &mut Errors,
    ) -> Option<Member<'a>> {
        let Self { core, name, lifetimes, options } = self;
        let mut written = function.sig.clone();
        SpellOutSelf(name, lifetimes).visit_signature_mut(&mut written);
        let receiver = function.sig.receiver();
        let returned = options.returns.iter().flatten().filter(|_| receiver.is_some());
        let returned = returned.filter_map(|path| Some(&path.segments.last()?.ident));
        let objects: Vec<_> = [*name].into_iter().chain(returned).collect();
        let signature = signature::check(core, &written, &objects, errors);
        let Some(receiver) = receiver else {
            let function_name = &function.sig.ident;
            let problem = match signature.output.made {
                Some(Made::Object { is_borrowing: false }) if options.returned.is_none() => {
                    return Some(Member { index, function, signature, receiver: None });
                }
                Some(Made::Object { is_borrowing: true }) if options.returned.is_none() => {
                    "a constructor's arguments last only for its call, so the object cannot borrow; own the data"
                        .into()
                }
                Some(Made::Object { .. }) => format!(
                    "a `returned` object is made by another's method; move `{function_name}` to another `impl` block"
                ),
                _ => format!(
                    "`{function_name}` neither takes `self` nor returns `Self`; move it to another `impl` block"
                ),
            };
            errors.at(function_name, problem);
            return None;
        };
        let receiver = match &receiver.kind {
            ReceiverKind::Value => (Receiver::Owned, quote!(self)),
            ReceiverKind::Reference(_, lifetime, None) => {
                (Receiver::Shared, quote!(&#lifetime self))
            }
            ReceiverKind::Reference(_, lifetime, Some(_)) => {
                (Receiver::Mutable, quote!(&#lifetime mut self))
            }
            _ => {
                errors.at(receiver, "a sandboxed method takes `self`, `&self` or `&mut self`");
                return None;
            }
        };
        Some(Member { index, function, signature, receiver: Some(receiver) })
    }

    /// The function that the parent calls.
    fn caller(&self, member: &Member<'_>, is_sound: bool) -> TokenStream {
        let (core, Member { index, function, signature, receiver }) = (self.core, member);
        let head = signature.for_caller(core, receiver.as_ref().map(|(_, parameter)| parameter));
        let (attributes, vis) = (signature::caller_attributes(&function.attrs), &function.vis);
        if !is_sound {
            let placeholder = signature.placeholder(core);
            return quote!(#attributes #[allow(unused)] #vis #head { #placeholder });
        }
        let body = match receiver {
            Some(_) => crossing::call(core, Callee::Method(*index), signature),
            None => {
                let (handle, call) = (
                    handle_of(self.name),
                    crossing::call(core, Callee::Constructor(*index), signature),
                );
                quote!(let __item = #handle::__item(); #call)
            }
        };
        quote!(#attributes #[allow(clippy::new_ret_no_self)] #vis #head { #body })
    }

    /// An expression that answers a call of one of `members`.
    fn answer(&self, members: &[Member<'_>]) -> TokenStream {
        let Self { core, name, .. } = self;
        let arms = members.iter().map(|Member { index, function, signature, receiver }| {
            let (written, receiver) = (&function.sig.ident, receiver.as_ref().map(|&(it, _)| it));
            let callee = if receiver.is_some() { written.clone() } else { renamed(written) };
            let conditions = function.attrs.iter().filter(|it| it.path().is_ident("cfg"));
            let answer = crossing::answer(core, &quote!(#name::#callee), receiver, signature);
            quote!(#(#conditions)* #index => #answer)
        });
        quote!(match <::core::primitive::u32 as #core::Message>::decode(__in)? {
            #(#arms,)*
            __index => ::core::result::Result::Err(#core::__private::unknown_variant(__index)),
        })
    }

    /// The impl that answers calls of its methods.
    fn served(&self, methods: &[Member<'_>]) -> TokenStream {
        let (Self { core, name, lifetimes, .. }, answer) = (self, self.answer(methods));
        let needs_tokio =
            methods.iter().any(|it| it.signature.is_async() && self.options.returned.is_some());
        let needs_tokio = needs_tokio.then(|| quote!(#core::__needs_tokio!();));
        quote! {
            #needs_tokio

            #[doc(hidden)]
            impl<#(#lifetimes),*> #core::__private::Served for #name<#(#lifetimes),*> {
                #[allow(deprecated, unused_mut, unused_variables, clippy::unit_arg)]
                #[allow(clippy::await_holding_refcell_ref, reason = "that is the borrow which a result holds")]
                fn answer<'__table>(
                    __this: &#core::__private::Held<Self>,
                    __table: &#core::__private::Table<'__table>,
                    __in: &mut #core::wire::Decoder<'_>,
                    mut __context: #core::__private::Context,
                ) -> #core::__private::Answered
                where
                    Self: '__table,
                {
                    #answer
                }
            }
        }
    }

    /// The handle's function that holds the role.
    fn item(&self, constructors: &[Member<'_>], methods: &[Member<'_>]) -> TokenStream {
        let (core, signatures) =
            (self.core, || constructors.iter().chain(methods).map(|it| &it.signature));
        let item = self.options.item(Role {
            name: self.name,
            signatures: signatures().map(Checked::describe).collect(),
            is_async: signatures().any(Checked::is_async),
            items: quote!(),
            answer: self.answer(constructors),
        });
        quote!(fn __item() -> &'static #core::__private::Item { #item &__ITEM })
    }
}

/// Replaces `Self` with the type, since inside the handle's `impl` it would mean the handle.
#[derive(Clone, Copy)]
struct SpellOutSelf<'a>(&'a Ident, &'a [Lifetime]);

impl VisitMut for SpellOutSelf<'_> {
    fn visit_path_segment_mut(&mut self, segment: &mut PathSegment) {
        let (Self(name, lifetimes), span) = (*self, segment.ident.span());
        if segment.ident != "Self" {
            return visit_mut::visit_path_segment_mut(self, segment);
        }
        *segment = if lifetimes.is_empty() {
            parse_quote!(#name)
        } else {
            parse_quote!(#name<#(#lifetimes),*>)
        };
        segment.ident.set_span(span);
    }
}
