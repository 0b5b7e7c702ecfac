//! Checks that a function's signature allows it to be called from another process.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{format_ident, quote};
use syn::visit::{self, Visit};
use syn::visit_mut::VisitMut;
use syn::{Attribute, FnArg, GenericParam, Lifetime, Pat, Path, ReturnType, Safety, Signature};
use syn::{Meta, MetaList, Type, TypeImplTrait, TypeReference, parse_quote};

use crate::errors::Errors;

/// A signature without its receiver.
pub(super) struct Checked<'a> {
    pub written: &'a Signature,
    pub arguments: Vec<Argument>,
    pub output: Type,
}

pub(super) struct Argument {
    pub name: Ident,
    pub ty: Type,
}

pub(super) fn check<'a>(written: &'a Signature, errors: &mut Errors) -> Checked<'a> {
    is_a_plain_function(written, errors);
    is_not_generic(written, errors);
    let typed = written.inputs.iter().filter_map(|input| match input {
        FnArg::Typed(typed) => Some(typed),
        FnArg::Receiver(_) => None,
    });
    let arguments = typed.enumerate().map(|(index, typed)| {
        Walk { errors, is_output: false }.visit_type(&typed.ty);
        let name = match &*typed.pat {
            Pat::Ident(binding) => binding.ident.clone(),
            _ => format_ident!("argument{index}", span = Span::mixed_site()),
        };
        Argument { name, ty: (*typed.ty).clone() }
    });
    let arguments = arguments.collect();
    let output = match &written.output {
        ReturnType::Default => parse_quote!(()),
        ReturnType::Type(_, ty) => (**ty).clone(),
    };
    Walk { errors, is_output: true }.visit_type(&output);
    Checked { written, arguments, output }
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

fn is_not_generic(signature: &Signature, errors: &mut Errors) {
    let mut parameters = signature.generics.params.iter();
    if let Some(parameter) = parameters.find(|it| !matches!(it, GenericParam::Lifetime(_))) {
        errors.at(parameter, GENERIC);
    }
}

pub(super) const GENERIC: &str = "sandboxed code cannot be generic, since its process starts before any call; name concrete types";

/// Reports the parts of a type that cannot cross, for which the compiler's own errors would baffle.
struct Walk<'a> {
    errors: &'a mut Errors,
    is_output: bool,
}

impl Visit<'_> for Walk<'_> {
    fn visit_type_reference(&mut self, reference: &TypeReference) {
        let problem = if self.is_output {
            "a result cannot borrow from the sandbox; own the data, as `String` or `Vec` does"
        } else if reference.mutability.is_some() {
            "the sandbox changes only its own copy; take the value and return it, in place of `&mut`"
        } else if reference.lifetime.as_ref().is_some_and(|it| it.ident == "static") {
            "the sandbox's copy lasts only for the call; remove `'static`"
        } else {
            return visit::visit_type_reference(self, reference);
        };
        self.errors.at(reference, problem);
    }

    fn visit_lifetime(&mut self, lifetime: &Lifetime) {
        if self.is_output && lifetime.ident != "static" {
            self.errors
                .at(lifetime, "a result cannot borrow from the sandbox; return an owned type");
        }
    }

    fn visit_type_impl_trait(&mut self, opaque: &TypeImplTrait) {
        self.errors.at(opaque, "both processes must know this type; name it, in place of `impl`");
    }
}

impl Checked<'_> {
    /// The signature as its caller sees it. `output` takes the place of the result's type.
    pub(super) fn for_caller(
        &self,
        core: &Path,
        receiver: Option<TokenStream>,
        output: &Type,
    ) -> TokenStream {
        let Signature { asyncness, ident, generics, .. } = self.written;
        let receiver = receiver.into_iter();
        let arguments = self.arguments.iter().map(|Argument { name, ty }| quote!(#name: #ty));
        let conditions = &generics.where_clause;
        quote! {
            #asyncness fn #ident #generics(#(#receiver,)* #(#arguments),*)
                -> ::core::result::Result<#output, #core::process::Failure> #conditions
        }
    }

    /// The name and the types, as written.
    pub(super) fn describe(&self) -> String {
        let (name, output) = (&self.written.ident, &self.output);
        let types = self.arguments.iter().map(|argument| &argument.ty);
        quote!(#name(#(#types),*) -> #output;).to_string().split_whitespace().collect()
    }

    /// Changes every type in the signature.
    pub(super) fn rewrite(&mut self, visitor: &mut impl VisitMut) {
        for argument in &mut self.arguments {
            visitor.visit_type_mut(&mut argument.ty);
        }
        visitor.visit_type_mut(&mut self.output);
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
    taken.collect()
}

/// The first mention of `Self` in the types of a signature.
pub(super) fn find_self(signature: &Signature) -> Option<&Ident> {
    struct Finder<'a>(Option<&'a Ident>);

    impl<'a> Visit<'a> for Finder<'a> {
        fn visit_ident(&mut self, ident: &'a Ident) {
            self.0 = self.0.or((ident == "Self").then_some(ident));
        }
    }

    let mut finder = Finder(None);
    finder.visit_signature(signature);
    finder.0
}
