//! The options in `#[sandboxed(..)]`, and the `Item` that they configure.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::ext::IdentExt;
use syn::parse::{Parse, ParseStream};
use syn::punctuated::Punctuated;
use syn::spanned::Spanned;
use syn::{Expr, Ident, Path, Token, parse_quote};

use crate::errors::Errors;
use crate::options::{separator, set_once, unknown_option};

#[derive(Default)]
pub(super) struct Options {
    pub reuse: Option<Ident>,
    timeout: Option<Expr>,
    policy: Option<Expr>,
    max_size: Option<Expr>,
    pub max_workers: Option<Expr>,
    /// The key (`warm_up` or `warm_up_with`) and its value. The key is also the name of the `Item`
    /// method that takes the value.
    warm_up: Option<(Ident, Expr)>,
    spawner: Option<Expr>,
    /// The other objects that this block's methods return.
    pub returns: Option<Punctuated<Path, Token![,]>>,
    /// This block's object has no process of its own.
    pub returned: Option<Ident>,
    core: Option<Path>,
    /// Each key, as it was written.
    keys: Vec<Ident>,
}

impl Parse for Options {
    fn parse(input: ParseStream<'_>) -> syn::Result<Self> {
        let mut options = Self::default();
        while !input.is_empty() {
            let key = Ident::parse_any(input)?;
            match key.to_string().as_str() {
                "reuse" => set_once(&mut options.reuse, &key, key.clone()),
                "timeout" => set_once(&mut options.timeout, &key, value(input)?),
                "policy" => set_once(&mut options.policy, &key, value(input)?),
                "max_size" => set_once(&mut options.max_size, &key, value(input)?),
                "max_workers" => set_once(&mut options.max_workers, &key, value(input)?),
                "warm_up" | "warm_up_with" => {
                    set_once(&mut options.warm_up, &key, (key.clone(), value(input)?))
                }
                "spawner" => set_once(&mut options.spawner, &key, value(input)?),
                "returns" => {
                    let list;
                    syn::parenthesized!(list in input);
                    set_once(&mut options.returns, &key, Punctuated::parse_terminated(&list)?)
                }
                "returned" => set_once(&mut options.returned, &key, key.clone()),
                "crate" => set_once(&mut options.core, &key, value(input)?),
                _ => Err(unknown_option(
                    &key,
                    "`reuse`, `timeout`, `policy`, `max_size`, `max_workers`, `warm_up`, `warm_up_with`, `spawner`, `returns`, `returned` or `crate`",
                )),
            }?;
            options.keys.push(key);
            separator(input)?;
        }
        Ok(options)
    }
}

fn value<T: Parse>(input: ParseStream<'_>) -> syn::Result<T> {
    input.parse::<Token![=]>()?;
    input.parse()
}

/// What the role of one function or object is made from.
pub(super) struct Role<'a> {
    pub name: &'a Ident,
    /// The types that cross, as written. Another executable can run the role only if its signatures
    /// are the same.
    pub signatures: String,
    pub is_async: bool,
    /// Items that `answer` needs.
    pub items: TokenStream,
    /// An expression that answers one call.
    pub answer: TokenStream,
}

impl Options {
    /// The path of `ipc-core`.
    pub(super) fn core(&self) -> Path {
        self.core.clone().unwrap_or_else(|| parse_quote!(::ipc_core))
    }

    pub(super) fn refuse_those_of_objects(&self, errors: &mut Errors) {
        for key in self.keys.iter().filter(|key| *key == "returns" || *key == "returned") {
            errors.at(
                key,
                format!("a function's process holds no object; `{key}` belongs on an `impl` block"),
            );
        }
    }

    /// Reports each option that is not among `allowed`. `reason` says why it would have no effect.
    pub(super) fn refuse_all_but(&self, allowed: &[&str], reason: &str, errors: &mut Errors) {
        for key in self.keys.iter().filter(|key| !allowed.iter().any(|name| *key == name)) {
            errors.at(key, format!("{reason}; remove `{key}`"));
        }
    }

    /// Statements that declare the static `__ITEM`, and register its role.
    pub(super) fn item(&self, role: Role<'_>) -> TokenStream {
        let Role { name, signatures, is_async, items, answer } = role;
        let (core, name) = (self.core(), name.unraw().to_string());
        let policy = match &self.policy {
            Some(policy) => quote!(#policy),
            None => quote!(#core::sandbox::Policy::tolerant),
        };
        let needs_tokio = is_async.then(|| quote!(#core::__needs_tokio!();));
        let is_reused = self.reuse.is_some();
        let timeout = self.timeout.iter().map(|timeout| quote!(.timeout(|| #timeout)));
        let max_size = self.max_size.iter().map(|bytes| quote!(.max_size(#bytes)));
        let max_workers = self.max_workers.iter().map(|count| quote!(.max_workers(|| #count)));
        let warm_up = self.warm_up.iter().map(|(method, warm_up)| quote!(.#method(#warm_up)));
        let spawner = self.spawner.iter().map(|spawner| quote!(.spawner(#spawner)));
        let policy = quote_spanned!(policy.span()=> { let policy: fn() -> #core::sandbox::Policy = #policy; policy });
        quote! {
            static __ITEM: #core::__private::Item = {
                #items

                #[allow(deprecated, unused_mut, unused_variables, clippy::unit_arg)]
                fn __answer(
                    __table: &#core::__private::Table<'static>,
                    __in: &mut #core::wire::Decoder<'_>,
                    mut __context: #core::__private::Context,
                ) -> #core::__private::Answered {
                    #answer
                }

                #core::__private::Item::new(
                    #name,
                    |__callee| #core::__private::serve(__callee, __answer),
                    || (#policy)(),
                    #is_reused,
                    #is_async,
                ) #(#timeout)* #(#max_size)* #(#max_workers)* #(#warm_up)* #(#spawner)*
            };
            #needs_tokio
            #core::__register!(__ITEM.role(), #signatures);
        }
    }
}
