//! The method that sends one message, and its `try_` and `_async` forms.

use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::ext::IdentExt;

use super::{Scope, docs, payload};
use crate::protocol::model::{Message, MessageKind};

/// What a method is called on, which decides what a step does to it.
pub(super) enum Receiver<'a> {
    /// An endpoint or sender that the message leaves as it is.
    Staying,
    /// An endpoint that turns into the one of this name.
    Leaving(&'a syn::Ident),
    /// The any-state enum, which changes in place.
    Any,
}

pub(super) fn method(
    scope: &Scope<'_>,
    message: &Message<'_>,
    receiver: &Receiver<'_>,
) -> TokenStream {
    let Scope { protocol, core, declaration, vis, all, .. } = scope;
    let (name, method) = (message.name(), &message.method);
    let turbofish = (!all.0.is_empty()).then(|| quote!(::#all));
    let value = message.record.pattern(&quote!(#declaration #turbofish ::#name));
    let link = match receiver {
        Receiver::Any => quote!(#core::Endpoint::__link(self).sending()),
        Receiver::Staying | Receiver::Leaving(_) => quote!(self.0.sending()),
    };
    let (types, codecs) = (
        payload::answer_types(protocol, message),
        payload::answer_codecs(&quote!(#declaration #all), message),
    );
    let (unit, borrowed) = (quote!(#core::Result<()>), quote!(&self));
    // `awaited` is the body of the `_async` form, where there is one.
    let (this, output, body, awaited) = match (&message.kind, receiver) {
        (MessageKind::Call { .. }, _) => {
            (borrowed, quote!(#core::Pending<#types>), quote!(#link.call(#value, #codecs)), None)
        }
        (MessageKind::Stream { .. }, _) => {
            (borrowed, quote!(#core::Stream<#types>), quote!(#link.stream(#value, #codecs)), None)
        }
        (MessageKind::Notice, _) => {
            (borrowed, unit, quote!(#link.notice(#value)), Some(quote!(#link.notice_async(#value))))
        }
        (MessageKind::Event, _) | (MessageKind::Step { .. }, Receiver::Staying) => {
            (borrowed, unit, quote!(#link.step(#value)), Some(quote!(#link.step_async(#value))))
        }
        (MessageKind::Step { .. }, Receiver::Leaving(next)) => (
            // With this span, rustc's note "takes ownership of the receiver" points at the step
            // that changes the state.
            quote_spanned!(Span::call_site().located_at(name.span())=> self),
            quote!(#core::Result<#next #all>),
            quote!(#link.step(#value).map(|()| #next::__new(self.0))),
            Some(quote! {
                let __sent = #link.step_async(#value);
                async move { __sent.await.map(|()| #next::__new(self.0)) }
            }),
        ),
        (MessageKind::Step { .. }, Receiver::Any) => (
            quote!(&mut self),
            unit,
            quote!(let __sent = #link.step(#value); self.__follow(); __sent),
            Some(quote! {
                let __sent = #link.step_async(#value);
                let __follows = #core::__private::OnDrop(self, Self::__follow);
                async move { let __follows = __follows; __sent.await }
            }),
        ),
    };
    let docs = docs(&message.variant.attrs, &format!("Sends `{name}`."));
    let deprecation = message.variant.attrs.iter().find(|it| it.path().is_ident("deprecated"));
    let parameters = payload::parameters(protocol, message);
    let like = format!("Like [`{0}`](Self::{0}), but", method.unraw());
    let recoverable = match receiver {
        Receiver::Leaving(next) => {
            let name = format_ident!("try_{}", method.unraw());
            let doc = format!("{like} hands the endpoint back if nothing was sent.");
            Some(quote! {
                #[doc = #doc]
                #deprecation
                #vis fn #name(self, #(#parameters),*) -> #core::Result<#next #all, #core::TryError<Self>> {
                    self.0.step_into(#value, #next::__new, Self::__new)
                }
            })
        }
        Receiver::Staying | Receiver::Any => None,
    };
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
