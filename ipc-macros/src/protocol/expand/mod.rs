//! Writes the code for a checked protocol: its `Protocol` impl, and a module for each side.
//!
//! Generated methods only supply the types, and call into `ipc-core` for their behaviour.

mod any;
mod generics;
mod handler;
mod incoming;
mod limit;
mod outcome;
mod outgoing;
mod payload;
mod spec;
mod state;

use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote};
use syn::{Attribute, DeriveInput, Ident, Path, Visibility, parse_quote};

use self::generics::Parameters;
use super::diagram;
use super::model::{Protocol, Side, snake_case};
use crate::errors::Errors;

/// What the code inside one side's module needs to know.
struct Scope<'a> {
    protocol: &'a Protocol<'a>,
    side: Side,
    /// `ipc-core`, as named from that module.
    core: &'a Path,
    /// The protocol's enum, as named from that module.
    declaration: TokenStream,
    /// The enum that messages are received as, named likewise.
    carrier: TokenStream,
    /// The type parameters, and the `where` clause for them.
    all: Parameters<'a>,
    conditions: TokenStream,
    /// The enum's visibility, as written in that module.
    vis: TokenStream,
}

pub(super) fn protocol(protocol: &Protocol<'_>) -> TokenStream {
    let (core, name, vis) = (&protocol.core, protocol.name(), &protocol.input.vis);
    let diagram = diagram::mermaid(protocol);
    let spec = spec::implementation(protocol, &diagram);
    let aliases = payload::aliases(protocol);
    let import = core_import(protocol).map(|import| quote!(use #core as #import;));
    let core = core_path(protocol, 1);
    let sides = Side::BOTH.map(|side| side_module(protocol, side));
    let module = snake_case(name);
    let doc = format!("The endpoints of [`{name}`](super::{name}).\n\n```mermaid\n{diagram}```");
    let inner_vis = visibility(vis, 1);
    let [first, second] = &protocol.sides;
    let (all, conditions, imports) = (
        Parameters::all(protocol),
        generics::conditions(protocol, &core),
        bounds_import(protocol, 1),
    );
    quote! {
        #spec
        #aliases
        #import

        #[doc = #doc]
        #[allow(dead_code, unreachable_pub, private_interfaces, private_bounds, non_camel_case_types)]
        #[allow(deprecated, non_snake_case, clippy::all, clippy::pedantic)]
        #vis mod #module {
            #imports
            #(#sides)*

            /// Opens both ends of a new link in this process.
            ///
            /// # Errors
            /// Fails when the process is out of descriptors.
            #inner_vis fn pair #all () -> #core::Result<(#first #all, #second #all)> #conditions {
                let (first, second) = #core::link::<#first #all>()?;
                ::core::result::Result::Ok((first.open()?, second.open()?))
            }
        }
    }
}

/// Stands in for a declaration with mistakes, of which `remains` is the valid part.
///
/// The errors take the place of the endpoints: rustc does not report a missing name in a module
/// that holds a `compile_error!`, so code that uses the protocol adds no errors of its own.
pub(super) fn rejected(
    input: &DeriveInput,
    remains: Option<&Protocol<'_>>,
    errors: &Errors,
) -> TokenStream {
    let (vis, module) = (&input.vis, snake_case(&input.ident));
    let spec = remains.map(|protocol| spec::implementation(protocol, ""));
    let aliases = remains.map(payload::aliases);
    quote! {
        #vis mod #module { #errors }
        #spec
        #aliases
    }
}

fn side_module(protocol: &Protocol<'_>, side: Side) -> TokenStream {
    let (core, declaration) = (&core_path(protocol, 2), protocol.name());
    let carrier = spec::carrier_name(protocol);
    let scope = Scope {
        protocol,
        side,
        core,
        declaration: quote!(super::super::#declaration),
        carrier: quote!(super::super::#carrier),
        all: Parameters::all(protocol),
        conditions: generics::conditions(protocol, core),
        vis: visibility(&protocol.input.vis, 2),
    };
    let states = (0..protocol.states.len()).map(|state| state::endpoint(&scope, state));
    let (any, handler) = (any::endpoint(&scope), handler::service(&scope));

    let (name, peer) = (protocol.side(side), protocol.side(side.other()));
    let (module, start) = (snake_case(name), &protocol.states[protocol.start].name);
    let (vis, declaration) = (visibility(&protocol.input.vis, 1), &scope.declaration);
    let side = spec::side(core, side);
    let (Scope { all, conditions, .. }, imports) = (&scope, bounds_import(protocol, 2));
    let module_doc = format!("The endpoints of the `{name}` side, one for each state.");
    let alias_doc = format!("The `{name}` side as it starts, in `{start}`.");
    quote! {
        #[doc = #alias_doc]
        #vis type #name #all = #module::#start #all;

        #[doc = #module_doc]
        #vis mod #module {
            #imports
            #(#states)*
            #any
            #handler

            impl #all #core::Start for #start #all #conditions {
                type Protocol = #declaration #all;
                type Peer = super::#peer #all;
                type __Function = ();
                const __SIDE: #core::__private::Side = #side;

                fn __open(fresh: #core::__private::Fresh) -> Self {
                    Self::__new(fresh.into_link())
                }
            }
        }
    }
}

impl Scope<'_> {
    /// An `impl` of `name` with all the parameters.
    fn inherent(&self, name: &Ident, items: TokenStream) -> TokenStream {
        let Self { all, conditions, .. } = self;
        quote!(impl #all #name #all #conditions { #items })
    }

    /// A struct around one private value of the library's, which `__new` makes.
    fn wrapper(&self, name: &Ident, inner: TokenStream) -> TokenStream {
        let Self { core, vis, all, .. } = self;
        let ([marker_type, marker], label) = (all.marker(), super::model::label(name));
        quote! {
            #vis struct #name #all (#core::__private::#inner, #marker_type);

            impl #all #name #all {
                fn __new(inner: #core::__private::#inner) -> Self { Self(inner, #marker) }
            }

            impl #all ::core::fmt::Debug for #name #all {
                fn fmt(&self, f: &mut ::core::fmt::Formatter<'_>) -> ::core::fmt::Result {
                    f.debug_tuple(#label).field(&self.0).finish()
                }
            }
        }
    }

    /// The traits that every holder of a link has. `link` is an expression in `self`.
    fn endpoint_impls(&self, name: &Ident, link: &TokenStream) -> TokenStream {
        let Self { core, all, .. } = self;
        let names = &all.0;
        quote! {
            impl<#(#names: 'static),*> #core::Endpoint for #name #all {
                fn __link(&self) -> &#core::__private::Link {
                    #link
                }
            }

            #core::__as_descriptor!(#name #all);
        }
    }

    /// Lets a table of clients hold an endpoint that has `try_recv`, and receives `received`.
    fn receive_impl(&self, name: &Ident, received: &TokenStream) -> TokenStream {
        let Self { core, all, conditions, .. } = self;
        quote! {
            impl #all #core::Receive for #name #all #conditions {
                type Received = #received;

                fn __try_recv(&mut self) -> #core::Result<::core::option::Option<#received>> {
                    self.try_recv()
                }
            }
        }
    }

    /// Whether no state or method of the user's has this name. An item that the library's first
    /// release did not generate is left out if its name is taken, so the user's own name wins.
    fn is_free(&self, name: &Ident) -> bool {
        let states = self.protocol.states.iter().map(|state| &state.name);
        !states
            .chain(self.protocol.messages.iter().map(|message| &message.method))
            .any(|taken| taken == name)
    }
}

/// Brings the traits in a generic protocol's bounds into a module that is `depth` further in.
fn bounds_import(protocol: &Protocol<'_>, depth: usize) -> Option<TokenStream> {
    let up = vec![quote!(super); depth];
    (!protocol.input.generics.params.is_empty())
        .then(|| quote!(#[allow(unused_imports)] use #(#up::)* *;))
}

/// The name under which a relative `crate = ..` path is imported. Such a path resolves only in the
/// enum's own module, and not in the generated ones.
fn core_import(protocol: &Protocol<'_>) -> Option<Ident> {
    let Path { leading_colon, segments } = &protocol.core;
    let is_relative = leading_colon.is_none() && segments[0].ident != "crate";
    is_relative.then(|| format_ident!("__{}_core", protocol.name()))
}

/// The path of `ipc-core`, from `depth` modules further in.
fn core_path(protocol: &Protocol<'_>, depth: usize) -> Path {
    let up = vec![quote!(super); depth];
    core_import(protocol)
        .map_or_else(|| protocol.core.clone(), |import| parse_quote!(#(#up::)* #import))
}

/// The visibility that reaches as far as `vis` does, from `depth` modules further in.
fn visibility(vis: &Visibility, depth: usize) -> TokenStream {
    let up = vec![quote!(super); depth];
    match vis {
        Visibility::Inherited => quote!(pub(in #(#up)::*)),
        Visibility::Restricted(within) if within.path.segments[0].ident != "crate" => {
            let rest = within.path.segments.iter().filter(|segment| segment.ident != "self");
            quote!(pub(in #(#up)::* #(::#rest)*))
        }
        _ => vis.to_token_stream(),
    }
}

/// The doc comments among `attributes`, or `fallback` when there are none.
fn docs(attributes: &[Attribute], fallback: &str) -> TokenStream {
    let written: Vec<_> =
        attributes.iter().filter(|attribute| attribute.path().is_ident("doc")).collect();
    if written.is_empty() {
        quote!(#[doc = #fallback])
    } else {
        // Links in the comment were written for the declaration's module, where they are checked.
        quote!(#(#written)* #[allow(rustdoc::broken_intra_doc_links)])
    }
}
