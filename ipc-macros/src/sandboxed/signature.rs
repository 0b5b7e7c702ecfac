//! Checks that a function's signature allows it to be called from another process.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{format_ident, quote};
use syn::{
    Attribute, FnArg, Meta, MetaList, Pat, Path, ReturnType, Safety, Signature, Type, parse_quote,
};

use super::argument::{Argument, Kind, Setting};
use super::callback::{Callback, Target};
use super::data::{Data, Passing, bare};
use super::generics;
use super::output::{Made, Output};
use crate::errors::Errors;

/// A signature, with what each part of it means.
pub(super) struct Checked {
    /// With `impl Trait` for its type parameters.
    pub written: Signature,
    pub arguments: Vec<Argument>,
    pub output: Output,
}

/// `objects` names the types that stay in the child. It is empty for a function.
pub(super) fn check(
    core: &Path,
    written: &Signature,
    objects: &[&Ident],
    errors: &mut Errors,
) -> Checked {
    is_a_plain_function(written, errors);
    // What follows from a mistake in the generics is no mistake of its own.
    let (written, errors) = match generics::as_impl_trait(written, errors) {
        Some(written) => (written, errors),
        None => (written.clone(), &mut Errors::default()),
    };
    let setting = Setting {
        is_async: written.asyncness.is_some(),
        can_keep: !objects.is_empty(),
        is_generic: generics::has_impl_argument(&written),
    };
    let arguments = typed(&written).enumerate().map(|(index, typed)| {
        let name = match &*typed.pat {
            Pat::Ident(binding) => binding.ident.clone(),
            _ => format_ident!("argument{index}", span = Span::mixed_site()),
        };
        if let Some(condition) = typed.attrs.iter().find(|it| it.path().is_ident("cfg")) {
            errors.at(
                condition,
                "both processes need one list of parameters; put `cfg` on the whole function",
            );
        }
        Argument::new(name, &typed.ty, setting, errors)
    });
    let arguments: Vec<_> = arguments.collect();
    let output = Output::new(core, &output_of(&written), setting, objects, errors);
    is_not_held_after_the_call(&arguments, &output, errors);
    lends_closures_only_copies(&written, &arguments, errors);
    Checked { written, arguments, output }
}

/// A result that borrows could go on using what the caller has at hand only during the call.
fn is_not_held_after_the_call(arguments: &[Argument], output: &Output, errors: &mut Errors) {
    for Argument { ty, kind, .. } in arguments.iter().filter(|_| output.is_borrowing()) {
        let is_named = matches!(bare(ty), Type::Reference(it) if it.lifetime.is_some());
        let problem = match (kind, &output.made) {
            (Kind::Data(Data { passing: Passing::Changed(_), .. }), _) => {
                "the result may go on changing this after the call has returned; take it by value"
            }
            (Kind::Callback(it), Some(Made::Object { .. })) if it.names_a_lifetime || is_named => {
                "an object can keep only a reader, a writer or a closure that is `'static`; take one by value with that bound"
            }
            _ => continue,
        };
        errors.at(ty, problem);
    }
}

/// A closure's argument is a copy that lasts only while the closure runs.
fn lends_closures_only_copies(signature: &Signature, arguments: &[Argument], errors: &mut Errors) {
    for argument in arguments {
        let Kind::Callback(Callback { target: Target::Closure { method, .. }, .. }) =
            &argument.kind
        else {
            continue;
        };
        for parameter in signature.generics.lifetimes() {
            let name = &parameter.lifetime;
            for mention in
                method.types.iter().filter_map(|ty| generics::find_in_type(ty, &name.ident))
            {
                errors.at(
                    mention,
                    format!(
                        "the closure gets a copy that lasts only while it runs; remove `{name}`"
                    ),
                );
            }
        }
    }
}

pub(super) fn typed(signature: &Signature) -> impl Iterator<Item = &syn::PatType> {
    signature.inputs.iter().filter_map(|input| match input {
        FnArg::Typed(typed) => Some(typed),
        FnArg::Receiver(_) => None,
    })
}

pub(super) fn output_of(signature: &Signature) -> Type {
    match &signature.output {
        ReturnType::Default => parse_quote!(()),
        ReturnType::Type(_, ty) => (**ty).clone(),
    }
}

fn is_a_plain_function(signature: &Signature, errors: &mut Errors) {
    if let Some(keyword) = signature.constness {
        errors.at(keyword, "a sandboxed function runs in another process, so it cannot be `const`");
    }
    if let Safety::Unsafe(keyword) = signature.safety {
        errors.at(keyword, "a sandboxed function is safe to call; move `unsafe` into its body");
    }
    if let Some(abi) = &signature.abi {
        errors
            .at(abi, "a sandboxed function returns a Rust `Result`; call it from an `extern` one");
    }
}

impl Checked {
    /// The signature as its caller sees it.
    pub(super) fn for_caller(&self, core: &Path, receiver: Option<&TokenStream>) -> TokenStream {
        let Signature { asyncness, ident, generics, .. } = &self.written;
        let (receiver, output) = (receiver.into_iter(), &self.output.for_caller);
        let arguments = self.arguments.iter().map(|Argument { name, ty, .. }| quote!(#name: #ty));
        let conditions = &generics.where_clause;
        quote! {
            #asyncness fn #ident #generics(#(#receiver,)* #(#arguments),*)
                -> ::core::result::Result<#output, #core::process::Failure> #conditions
        }
    }

    /// A body for the caller's function, which keeps one mistake from failing every call.
    pub(super) fn placeholder(&self, core: &Path) -> TokenStream {
        let made = match self.output.made {
            Some(Made::Items { is_stream: true, .. }) if self.is_async() => {
                quote!(#core::__private::stream((), |()| async { ::core::unreachable!() }))
            }
            Some(Made::Items { .. }) => quote!(::core::iter::empty()),
            _ => return quote!(::core::unreachable!()),
        };
        let crossing = self.output.crossing.arrived(core);
        let result = self.output.map(&quote!(__value), &made);
        quote!(let __value: #crossing = ::core::unreachable!(); ::core::result::Result::Ok(#result))
    }

    pub(super) fn is_async(&self) -> bool {
        self.written.asyncness.is_some()
    }

    /// The arguments that stay in the caller, each with its place among them.
    pub(super) fn callbacks(&self) -> impl Iterator<Item = (u8, &Callback)> {
        (0..).zip(self.arguments.iter().filter_map(|argument| match &argument.kind {
            Kind::Callback(callback) => Some(callback),
            _ => None,
        }))
    }

    /// The name and the types, as written.
    pub(super) fn describe(&self) -> String {
        let (name, output) = (&self.written.ident, &self.written.output);
        let types = typed(&self.written).map(|argument| &argument.ty);
        quote!(#name(#(#types),*) #output;).to_string().split_whitespace().collect()
    }
}

/// Whether the attribute is about calling the function, rather than about its body.
pub(super) fn is_for_caller(attribute: &Attribute) -> bool {
    ["doc", "deprecated", "must_use"].iter().any(|name| attribute.path().is_ident(name))
}

/// The attributes that the caller's function takes from the written one.
pub(super) fn caller_attributes(attributes: &[Attribute]) -> TokenStream {
    let outer = attributes.iter().filter(|it| matches!(it.style, syn::AttrStyle::Outer));
    let taken = outer.map(|attribute| match &attribute.meta {
        // `expect` becomes `allow`, since the lint may fire only on the user's function.
        Meta::List(MetaList { path, tokens, .. })
            if path.is_ident("allow") || path.is_ident("expect") =>
        {
            quote!(#[allow(#tokens)])
        }
        meta if is_for_caller(attribute) || meta.path().is_ident("cfg") => quote!(#attribute),
        _ => quote!(),
    });
    quote!(#(#taken)* #[allow(clippy::used_underscore_binding)])
}
