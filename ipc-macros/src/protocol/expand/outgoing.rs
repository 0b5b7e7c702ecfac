//! The method that sends one message, and its `try_` and `_async` forms.

use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::ext::IdentExt;

use super::{Scope, docs, payload};
use crate::protocol::model::{Message, MessageKind, snake_case};

/// What a method is called on, which decides what a step does to it.
pub(super) enum Receiver<'a> {
    /// An endpoint or sender that the message leaves as it is.
    Staying,
    /// An endpoint that turns into the one of this name.
    Leaving(&'a syn::Ident),
    /// The any-state enum, which changes in place.
    Any,
}

/// How one message is sent, on one kind of receiver.
struct Sending {
    this: TokenStream,
    output: TokenStream,
    body: TokenStream,
    /// The body of the `_async` form, where there is one.
    awaited: Option<TokenStream>,
    /// The output and the body of the `try_` form, where there is one.
    recoverable: Option<[TokenStream; 2]>,
}

impl Sending {
    fn borrowing(output: TokenStream, body: TokenStream, awaited: Option<TokenStream>) -> Self {
        Self { this: quote!(&self), output, body, awaited, recoverable: None }
    }
}

fn sending(scope: &Scope<'_>, message: &Message<'_>, receiver: &Receiver<'_>) -> Sending {
    let Scope { protocol, core, declaration, carrier, all, .. } = scope;
    let (name, tag) = (message.name(), protocol.tag(message));
    let turbofish = (!all.0.is_empty()).then(|| quote!(::#all));
    let enumeration = if message.is_outcome() { carrier } else { declaration };
    let value = message.record.pattern(&quote!(#enumeration #turbofish ::#name));
    let link = match receiver {
        Receiver::Any => quote!(#core::Endpoint::__link(self).sending()),
        Receiver::Staying | Receiver::Leaving(_) => quote!(self.0.sending()),
    };
    let declaration = quote!(#declaration #all);
    let upload = payload::upload(protocol, &declaration, message);
    let call = |answer: TokenStream, make: TokenStream| {
        let (types, codecs) = (
            payload::answer_types(protocol, message),
            payload::answer_codecs(&declaration, message),
        );
        match &upload {
            None => Sending::borrowing(
                quote!(#core::#answer<#types>),
                quote!(#link.#make(#value, #codecs)),
                None,
            ),
            Some([item, codec]) => Sending::borrowing(
                quote!((#core::Upload<#item>, #core::#answer<#types>)),
                quote!(#link.with_upload(#tag, #codec, |__link| __link.#make(#value, #codecs))),
                None,
            ),
        }
    };
    let unit = quote!(#core::Result<()>);
    match (&message.kind, receiver) {
        (MessageKind::Call { .. }, _) => call(quote!(Pending), quote!(call)),
        (MessageKind::Stream { .. }, _) => call(quote!(Stream), quote!(stream)),
        (MessageKind::Notice, _) => Sending::borrowing(
            unit,
            quote!(#link.notice(#value)),
            Some(quote!(#link.notice_async(#value))),
        ),
        (MessageKind::Event, _) | (_, Receiver::Staying) => Sending::borrowing(
            unit,
            quote!(#link.step(#value)),
            Some(quote!(#link.step_async(#value))),
        ),
        (_, Receiver::Leaving(next)) => {
            let (gives, make) = match upload {
                None => (quote!(#next #all), quote!(#next::__new)),
                Some([item, codec]) => (
                    quote!((#core::Upload<#item>, #next #all)),
                    quote!((|__link: #core::__private::Link| (__link.sending().upload(#tag, #codec), #next::__new(__link)))),
                ),
            };
            Sending {
                // With this span, rustc's note "takes ownership of the receiver" points at the step
                // that changes the state.
                this: quote_spanned!(Span::call_site().located_at(name.span())=> self),
                output: quote!(#core::Result<#gives>),
                body: quote!(#link.step(#value).map(|()| #make(self.0))),
                awaited: Some(quote! {
                    let __sent = #link.step_async(#value);
                    async move { __sent.await.map(|()| #make(self.0)) }
                }),
                recoverable: Some([
                    quote!(#core::Result<#gives, #core::TryError<Self>>),
                    quote!(self.0.step_into(#value, #make, Self::__new)),
                ]),
            }
        }
        (_, Receiver::Any) => {
            let sent = quote!(let __sent = #link.step(#value); self.__follow(););
            let (output, body, awaited) = match upload {
                // It has no `_async` form, whose future could be dropped with the upload unended.
                Some([item, codec]) => (
                    quote!(#core::Result<#core::Upload<#item>>),
                    quote!(#sent __sent.map(|()| #link.upload(#tag, #codec))),
                    None,
                ),
                None => (
                    unit,
                    quote!(#sent __sent),
                    Some(quote! {
                        let __sent = #link.step_async(#value);
                        let __follows = #core::__private::OnDrop(self, Self::__follow);
                        async move { let __follows = __follows; __sent.await }
                    }),
                ),
            };
            Sending { this: quote!(&mut self), output, body, awaited, recoverable: None }
        }
    }
}

pub(super) fn method(
    scope: &Scope<'_>,
    message: &Message<'_>,
    receiver: &Receiver<'_>,
) -> TokenStream {
    let Scope { protocol, core, vis, .. } = scope;
    let (name, method) = match receiver {
        Receiver::Leaving(_) if message.is_outcome() => {
            (&message.variant.ident, &snake_case(&message.variant.ident))
        }
        _ => (message.name(), &message.method),
    };
    let Sending { this, output, body, awaited, recoverable } = sending(scope, message, receiver);
    let docs = docs(&message.variant.attrs, &format!("Sends `{name}`."));
    let deprecation = message.variant.attrs.iter().find(|it| it.path().is_ident("deprecated"));
    let parameters = payload::parameters(protocol, message);
    let like = format!("Like [`{0}`](Self::{0}), but", method.unraw());
    let recoverable = recoverable.map(|[output, body]| {
        let name = format_ident!("try_{}", method.unraw());
        let doc = format!("{like} hands the endpoint back if nothing was sent.");
        quote! {
            #[doc = #doc]
            #deprecation
            #vis fn #name(self, #(#parameters),*) -> #output { #body }
        }
    });
    let async_name = format_ident!("{}_async", method.unraw());
    let awaited = awaited.filter(|_| scope.is_free(&async_name)).map(|body| {
        let doc = format!(
            "{like} waits for room without blocking the thread, on any link.\n\n\
             If the future is dropped, the message is sent whole or not at all."
        );
        quote!(#core::__if_tokio! {
            #[doc = #doc]
            #deprecation
            #vis fn #async_name(#this, #(#parameters),*) -> impl ::core::future::Future<Output = #output> + ::core::marker::Send {
                #body
            }
        })
    });
    quote! {
        #docs
        #deprecation
        #vis fn #method(#this, #(#parameters),*) -> #output { #body }
        #recoverable
        #awaited
    }
}
