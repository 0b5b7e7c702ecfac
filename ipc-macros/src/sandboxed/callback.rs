//! The code for an argument that stays in the caller: its stand-in in the child, and what answers that.

use proc_macro2::{Span, TokenStream, TokenTree};
use quote::{format_ident, quote};
use syn::spanned::Spanned;
use syn::{Ident, Path, Type};

use super::crossing::waited;
use super::data::{self, Data, Passing, Values, erase_lifetimes};
use crate::errors::Errors;

pub(super) struct Callback {
    pub name: Ident,
    pub pointer: Pointer,
    /// If it is in an `Option`, the value that says whether it is there.
    pub presence: Option<Data>,
    /// An object may keep it after the call.
    pub is_kept: bool,
    /// It names a lifetime, and so a result with that lifetime can hold it.
    pub names_a_lifetime: bool,
    pub target: Target,
}

/// What an argument holds its `impl` or `dyn` by.
#[derive(Clone, Copy)]
pub(super) enum Pointer {
    None,
    Shared,
    Mutable,
    Box,
    Arc,
}

impl Pointer {
    pub(super) fn to(self, value: &TokenStream) -> TokenStream {
        match self {
            Self::None => quote!(#value),
            Self::Shared => quote!(&#value),
            Self::Mutable => quote!(&mut #value),
            Self::Box => quote!(::std::boxed::Box::new(#value)),
            Self::Arc => quote!(::std::sync::Arc::new(#value)),
        }
    }
}

pub(super) enum Target {
    /// With the methods of `Io` that allow its operations.
    Io {
        methods: Vec<&'static str>,
        is_async: bool,
    },
    Closure {
        kind: Closure,
        is_async: bool,
        method: Method,
    },
    /// With its `next`.
    Iterator(Method),
    /// A `#[sandboxed]` trait.
    Interface(Path),
}

#[derive(PartialEq, Eq)]
pub(super) enum Closure {
    Shared,
    Mutable,
    Once,
}

impl Target {
    pub(super) fn is_async(&self) -> bool {
        matches!(self, Self::Io { is_async: true, .. } | Self::Closure { is_async: true, .. })
    }

    /// Whether it is called through `&`, and so may be called again while it runs.
    pub(super) fn is_shared(&self) -> bool {
        matches!(self, Self::Closure { kind: Closure::Shared, .. } | Self::Interface(_))
    }
}

impl Callback {
    /// In the caller, what answers its callbacks from then on.
    pub(super) fn prepared(&self, core: &Path) -> TokenStream {
        let name = &self.name;
        let prepared = match &self.target {
            Target::Io { methods, is_async } => {
                let inner =
                    if *is_async { quote!(::std::boxed::Box::pin(#name)) } else { quote!(#name) };
                let methods = methods.iter().map(|method| format_ident!("{method}"));
                quote!(#core::__private::Io::new(#inner) #(.#methods())*)
            }
            Target::Closure { kind: Closure::Once, .. } => {
                quote!(::core::option::Option::Some(#name))
            }
            Target::Iterator(_) => quote!(::core::iter::IntoIterator::into_iter(#name)),
            Target::Closure { .. } | Target::Interface(_) => quote!(#name),
        };
        if self.presence.is_some() { quote!(#name.map(|#name| #prepared)) } else { prepared }
    }

    /// In the caller, an expression that answers `__asked`. Its name is then a reference to what was prepared.
    pub(super) fn answer(&self, core: &Path) -> TokenStream {
        let (name, answer) = (&self.name, self.answer_if_present(core));
        if self.presence.is_none() {
            return answer;
        }
        quote!(match #name {
            ::core::option::Option::Some(#name) => #answer,
            ::core::option::Option::None => ::core::result::Result::Err(__call.no_such_callback()),
        })
    }

    fn answer_if_present(&self, core: &Path) -> TokenStream {
        let name = &self.name;
        match &self.target {
            Target::Io { is_async, .. } => {
                waited(core, *is_async, &quote!(__call.answer_io(#name, __asked)))
            }
            Target::Closure { kind: Closure::Once, is_async, method } => {
                let answer = method.answer(core, *is_async, |values| quote!(#name(#values)));
                quote!({
                    let #name = #name.take().ok_or_else(|| __call.no_such_callback())?;
                    #answer
                })
            }
            Target::Closure { is_async, method, .. } => {
                method.answer(core, *is_async, |values| quote!((*#name)(#values)))
            }
            Target::Iterator(next) => {
                next.answer(core, false, |_| quote!(::core::iter::Iterator::next(#name)))
            }
            Target::Interface(path) => {
                let host = if let Pointer::None = self.pointer {
                    quote!(&*#name)
                } else {
                    quote!(&**#name)
                };
                interface(core, path, &quote!(answer(#host, __call, __asked)))
            }
        }
    }

    /// In the child, an expression that makes its stand-in.
    pub(super) fn stand_in(&self, core: &Path, place: u8) -> TokenStream {
        let callback = if self.is_kept {
            quote!(__context.kept(#place))
        } else {
            quote!(__context.lent(#place))
        };
        let closure = |method: &Method, is_async: bool| {
            let (parameters, body) =
                (method.parameters(true), method.call(core, &quote!(&__callback), &quote!()));
            let keyword = is_async.then(|| quote!(async));
            quote!({ let __callback = #callback; #keyword move |#parameters| #body })
        };
        match &self.target {
            Target::Io { methods, .. } => {
                let is_buffered = methods.iter().any(|method| method.ends_with("buf_read"));
                quote!(#core::__private::IoProxy::new(#callback, #is_buffered))
            }
            Target::Closure { is_async, method, .. } => closure(method, *is_async),
            Target::Iterator(next) => {
                let next = closure(next, false);
                quote!(::core::iter::from_fn(#next))
            }
            Target::Interface(path) => interface(core, path, &quote!(proxy(#callback))),
        }
    }
}

/// Makes `call` of the trait's `Interface`. It is all placed at the user's trait, so that a missing
/// attribute is one error there.
fn interface(core: &Path, path: &Path, call: &TokenStream) -> TokenStream {
    let place = |mut token: TokenTree| {
        token.set_span(path.span());
        token
    };
    quote!(<dyn #path + '_ as #core::__private::Interface>::#call).into_iter().map(place).collect()
}

/// The signature of a closure, or of a host interface's method.
pub(super) struct Method {
    pub types: Vec<Type>,
    pub arguments: Vec<Data>,
    pub output: Type,
}

impl Method {
    pub(super) fn new<'a>(
        types: impl Iterator<Item = &'a Type>,
        output: Type,
        errors: &mut Errors,
    ) -> Self {
        let types: Vec<_> = types.cloned().collect();
        let arguments = types.iter().enumerate().map(|(index, ty)| Data {
            name: format_ident!("argument{index}", span = Span::mixed_site()),
            passing: Passing::of(ty, errors),
        });
        let arguments = arguments.collect();
        data::check_output(&output, errors);
        Self { types, arguments, output }
    }

    fn values<'a>(&'a self, core: &'a Path) -> Values<'a> {
        Values { core, arguments: self.arguments.iter().collect(), output: &self.output }
    }

    /// The list of its parameters. A closure cannot name the lifetimes in them.
    pub(super) fn parameters(&self, is_closure: bool) -> TokenStream {
        let names = self.arguments.iter().map(|argument| &argument.name);
        let types =
            self.types.iter().map(|ty| if is_closure { erase_lifetimes(ty).0 } else { ty.clone() });
        quote!(#(#names: #types),*)
    }

    /// In the child, an expression that calls it through `callback`. `first` writes what comes before the arguments.
    pub(super) fn call(
        &self,
        core: &Path,
        callback: &TokenStream,
        first: &TokenStream,
    ) -> TokenStream {
        let values = self.values(core);
        let write = values.write_arguments(first);
        values
            .read_result(|read| quote!(#core::__private::Callback::call(#callback, #write, #read)))
    }

    /// In the caller, an expression that answers `__asked` with the call that `invoke` makes of the arguments.
    pub(super) fn answer(
        &self,
        core: &Path,
        is_async: bool,
        invoke: impl FnOnce(TokenStream) -> TokenStream,
    ) -> TokenStream {
        let received = self.arguments.iter().map(Data::received);
        let reads = self.arguments.iter().map(|argument| argument.read(core));
        let values = self.arguments.iter().map(Data::value);
        let invoke = invoke(quote!(#(#values),*));
        let run =
            if is_async { quote!(run_async(#invoke).await?) } else { quote!(run(|| #invoke)) };
        let write = self.values(core).write_result();
        quote!({
            let mut __asked = __asked;
            #[allow(unused_mut)]
            let (#(mut #received,)*) =
                __call.arguments(&mut __asked, |__in| ::core::result::Result::Ok((#(#reads,)*)))?;
            let __value = __call.#run;
            __call.resume(#write)
        })
    }
}
