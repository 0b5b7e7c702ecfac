//! Reads the attributes of a declaration as they were written. Meaning is left to `check`.

use std::ops::Range;

use syn::parse::{Parse, ParseStream};
use syn::punctuated::Punctuated;
use syn::{
    Attribute, Data, DataEnum, DeriveInput, Expr, Field, Fields, GenericParam, Ident, LitStr, Meta,
    Path, Token, Type, Variant, ext::IdentExt, parenthesized, token,
};

use crate::errors::Errors;
use crate::options::{separator, set_once, unknown_option};
use crate::record::{self, IGNORE_SERDE};

/// The attributes that make a variant a message.
const MARKS: [&str; 4] = ["step", "call", "event", "notice"];

pub(super) struct Declaration<'a> {
    pub input: &'a DeriveInput,
    pub header: Header,
    pub messages: Vec<(&'a Variant, Rule)>,
}

/// The contents of `#[protocol(..)]`.
#[derive(Default)]
pub(super) struct Header {
    pub sides: Vec<Ident>,
    /// The keyword `states`, and the list that follows it.
    pub states: Option<(Ident, Vec<StateEntry>)>,
    pub starts: Vec<Ident>,
    pub version: Option<LitStr>,
    pub described: Option<()>,
    ignores_serde: Option<()>,
    pub max_calls: Option<Expr>,
    pub max_shared: Option<Expr>,
    pub core: Option<Path>,
}

/// `Idle = Host`.
pub(super) struct StateEntry {
    pub name: Ident,
    pub mover: Ident,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Keyword {
    Step,
    Call,
    Event,
    Notice,
}

/// The contents of `#[step(..)]`, `#[call(..)]`, `#[event(..)]` or `#[notice(..)]`.
pub(super) struct Rule {
    /// The attribute's name, for errors about what it leaves out.
    pub mark: Path,
    pub keyword: Keyword,
    pub states: Vec<Ident>,
    /// Each `=> State`, with the part of `states` that comes before it.
    pub targets: Vec<(Range<usize>, Ident)>,
    pub from: Option<Ident>,
    pub reply: Option<Type>,
    pub stream: Option<Type>,
    pub error: Option<Type>,
    pub upload: Option<Type>,
    /// The keyword `outcomes`, and the list that follows it.
    pub outcomes: Option<(Ident, Vec<Outcome>)>,
    pub method: Option<Ident>,
    pub max_size: Option<Expr>,
    pub max_reply: Option<Expr>,
}

/// `Accepted(Token) => Ready`.
pub(super) struct Outcome {
    pub variant: Variant,
    pub target: Option<Ident>,
}

pub(super) fn declaration<'a>(
    input: &'a DeriveInput,
    errors: &mut Errors,
) -> Option<Declaration<'a>> {
    let Data::Enum(data) = &input.data else {
        errors.at(&input.ident, "a protocol is an enum with one variant for each message");
        return None;
    };
    if let Some(other) =
        input.generics.params.iter().find(|it| !matches!(it, GenericParam::Type(_)))
    {
        errors.at(other, "a protocol's parameters must be types; a message owns its data");
        return None;
    }
    attributes_are_in_place(input, data, errors);
    let mut header = Header::default();
    let read = (input.attrs.iter().filter(|attribute| attribute.path().is_ident("protocol")))
        .try_for_each(|attribute| {
            attribute.parse_args_with(|input: ParseStream<'_>| header.read(input))
        });
    let header = errors.keep(read).map(|()| header);
    if header.as_ref().is_some_and(|header| header.ignores_serde.is_none()) {
        record::refuse_serde(input, "protocol", errors);
    }
    has_no_discriminants(data, errors);
    let messages: Vec<_> = data
        .variants
        .iter()
        .filter_map(|variant| Some((variant, errors.keep(rule(variant))?)))
        .collect();
    let outcomes = || messages.iter().flat_map(|(_, rule)| rule.outcomes()).map(|it| &it.variant);
    outcomes().for_each(|outcome| has_only_comments(outcome, errors));
    if let Some(header) = &header {
        let fields = data.variants.iter().chain(outcomes()).flat_map(|variant| &variant.fields);
        defaults_can_apply(header, fields, errors);
    }
    Some(Declaration { input, header: header?, messages })
}

fn attributes_are_in_place(input: &DeriveInput, data: &DataEnum, errors: &mut Errors) {
    let on_variants = || data.variants.iter().flat_map(|variant| &variant.attrs);
    let on_fields =
        || data.variants.iter().flat_map(|variant| &variant.fields).flat_map(|field| &field.attrs);
    errors.misplaced(input.attrs.iter().chain(on_fields()), &MARKS, "a variant");
    errors.misplaced(on_variants().chain(on_fields()), &["protocol"], "the enum");
    errors.misplaced(input.attrs.iter().chain(on_variants()), &["message"], "a field");
    record::check_options(data.variants.iter().flat_map(|variant| &variant.fields), errors);
}

/// An outcome is written inside an attribute, where nothing else would read its own.
fn has_only_comments(outcome: &Variant, errors: &mut Errors) {
    let on_fields = outcome.fields.iter().flat_map(|field| &field.attrs);
    let attributes =
        outcome.attrs.iter().chain(on_fields.filter(|it| !it.path().is_ident("message")));
    for attribute in attributes.filter(|it| !it.path().is_ident("doc")) {
        errors.at(attribute, "this has no effect on an outcome; remove it");
    }
    record::check_options(&outcome.fields, errors);
}

fn defaults_can_apply<'a>(
    header: &Header,
    fields: impl Iterator<Item = &'a Field>,
    errors: &mut Errors,
) {
    if header.described.is_none()
        && let Some(default) = fields.filter_map(record::default_of).next()
    {
        errors.at(
            default,
            "the compact encoding never lacks a field; add `described` to `#[protocol(..)]`, or remove this",
        );
    }
}

fn has_no_discriminants(data: &DataEnum, errors: &mut Errors) {
    if let Some((_, number)) =
        data.variants.iter().find_map(|variant| variant.discriminant.as_ref())
    {
        errors.at(
            number,
            "a message is numbered by its position in the enum; remove the discriminants",
        );
    }
}

impl Header {
    fn read(&mut self, input: ParseStream<'_>) -> syn::Result<()> {
        while !input.is_empty() {
            let word = Ident::parse_any(input)?;
            if word == "states" {
                let list;
                parenthesized!(list in input);
                let entries = Punctuated::<StateEntry, Token![,]>::parse_terminated(&list)?;
                set_once(&mut self.states, &word, (word.clone(), entries.into_iter().collect()))?;
            } else if word == "described" {
                set_once(&mut self.described, &word, ())?;
            } else if word == IGNORE_SERDE {
                set_once(&mut self.ignores_serde, &word, ())?;
            } else if input.parse::<Option<Token![=]>>()?.is_none() {
                self.sides.push(word);
            } else {
                self.read_option(&word, input)?;
            }
            separator(input)?;
        }
        Ok(())
    }

    fn read_option(&mut self, key: &Ident, input: ParseStream<'_>) -> syn::Result<()> {
        match key.to_string().as_str() {
            "start" => input.parse().map(|state| self.starts.push(state)),
            "version" => set_once(&mut self.version, key, input.parse()?),
            "max_calls" => set_once(&mut self.max_calls, key, input.parse()?),
            "max_shared" => set_once(&mut self.max_shared, key, input.parse()?),
            "crate" => set_once(&mut self.core, key, input.parse()?),
            _ => {
                Err(unknown_option(key, "`start`, `version`, `max_calls`, `max_shared` or `crate`"))
            }
        }
    }
}

impl Parse for StateEntry {
    fn parse(input: ParseStream<'_>) -> syn::Result<Self> {
        let name: Ident = input.parse()?;
        if input.parse::<Option<Token![=]>>()?.is_none() {
            let problem = format!("say who moves `{name}`: `{name} = <side>`, or `{name} = End`");
            return Err(syn::Error::new(name.span(), problem));
        }
        Ok(Self { name, mover: input.parse()? })
    }
}

fn rule(variant: &Variant) -> syn::Result<Rule> {
    let name = &variant.ident;
    let mut marks =
        variant.attrs.iter().filter_map(|attribute| Some((attribute, keyword(attribute)?)));
    let Some((attribute, keyword)) = marks.next() else {
        let problem = format!(
            "mark `{name}` with `#[step(..)]`, `#[call(..)]`, `#[event(..)]` or `#[notice(..)]`"
        );
        return Err(syn::Error::new(name.span(), problem));
    };
    if let Some((second, _)) = marks.next() {
        let problem = format!("`{name}` is marked twice; list its states in one mark, as `A | B`");
        return Err(syn::Error::new_spanned(second, problem));
    }
    let mut rule = Rule {
        mark: attribute.path().clone(),
        keyword,
        states: Vec::new(),
        targets: Vec::new(),
        from: None,
        reply: None,
        stream: None,
        error: None,
        upload: None,
        outcomes: None,
        method: None,
        max_size: None,
        max_reply: None,
    };
    if !matches!(attribute.meta, Meta::Path(_)) {
        attribute.parse_args_with(|input: ParseStream<'_>| rule.read(input))?;
    }
    Ok(rule)
}

fn keyword(attribute: &Attribute) -> Option<Keyword> {
    match attribute.path().get_ident()?.to_string().as_str() {
        "step" => Some(Keyword::Step),
        "call" => Some(Keyword::Call),
        "event" => Some(Keyword::Event),
        "notice" => Some(Keyword::Notice),
        _ => None,
    }
}

impl Parse for Outcome {
    fn parse(input: ParseStream<'_>) -> syn::Result<Self> {
        let (attrs, ident) = (input.call(Attribute::parse_outer)?, input.parse()?);
        let fields = match () {
            () if input.peek(token::Brace) => Fields::Named(input.parse()?),
            () if input.peek(token::Paren) => Fields::Unnamed(input.parse()?),
            () => Fields::Unit,
        };
        let variant = Variant { attrs, ident, fields, discriminant: None };
        Ok(Self { variant, target: target(input)? })
    }
}

/// Reads `=> State`, if that comes next.
fn target(input: ParseStream<'_>) -> syn::Result<Option<Ident>> {
    if let Some(arrow) = input.parse::<Option<Token![->]>>()? {
        return Err(syn::Error::new_spanned(arrow, "a transition is written with `=>`"));
    }
    input.parse::<Option<Token![=>]>>()?.map(|_| input.parse()).transpose()
}

impl Rule {
    pub(super) fn outcomes(&self) -> &[Outcome] {
        self.outcomes.as_ref().map_or(&[], |(_, outcomes)| outcomes)
    }

    fn read(&mut self, input: ParseStream<'_>) -> syn::Result<()> {
        let option_first =
            (input.peek2(Token![=]) && !input.peek2(Token![=>])) || input.peek2(token::Paren);
        let mut has_states = !input.is_empty() && !option_first;
        while has_states {
            let first = self.states.len();
            self.states.extend(Punctuated::<Ident, Token![|]>::parse_separated_nonempty(input)?);
            self.targets.extend(target(input)?.map(|target| (first..self.states.len(), target)));
            separator(input)?;
            has_states = input.peek2(Token![|]) || input.peek2(Token![=>]);
        }
        while !input.is_empty() {
            let key: Ident = input.parse()?;
            if key == "outcomes" || input.peek(token::Paren) {
                self.read_outcomes(key, input)?;
                continue;
            }
            if input.parse::<Option<Token![=]>>()?.is_none() {
                let problem = format!(
                    "`{key}` has no value; write `option = value`, or join states as `A | B`"
                );
                return Err(syn::Error::new(key.span(), problem));
            }
            match key.to_string().as_str() {
                "from" => set_once(&mut self.from, &key, input.parse()?),
                "reply" => set_once(&mut self.reply, &key, input.parse()?),
                "stream" => set_once(&mut self.stream, &key, input.parse()?),
                "error" => set_once(&mut self.error, &key, input.parse()?),
                "upload" => set_once(&mut self.upload, &key, input.parse()?),
                "method" => set_once(&mut self.method, &key, input.parse()?),
                "max_size" => set_once(&mut self.max_size, &key, input.parse()?),
                "max_reply" => set_once(&mut self.max_reply, &key, input.parse()?),
                _ => Err(unknown_option(
                    &key,
                    "`from`, `reply`, `stream`, `error`, `upload`, `outcomes`, `method`, `max_size` or `max_reply`",
                )),
            }?;
            separator(input)?;
        }
        Ok(())
    }

    fn read_outcomes(&mut self, key: Ident, input: ParseStream<'_>) -> syn::Result<()> {
        if key != "outcomes" {
            return Err(unknown_option(&key, "`outcomes(..)`, or `option = value`"));
        }
        if !input.peek(token::Paren) {
            let problem =
                "list the outcomes in parentheses, as in `outcomes(Accepted => Ready, Refused)`";
            return Err(syn::Error::new(key.span(), problem));
        }
        let list;
        parenthesized!(list in input);
        let outcomes = Punctuated::<Outcome, Token![,]>::parse_terminated(&list)?;
        set_once(&mut self.outcomes, &key, (key.clone(), outcomes.into_iter().collect()))?;
        separator(input)
    }
}
