//! Checks one message: its states, its kind and who may send it.

use quote::ToTokens;
use syn::{Ident, Variant, parse_quote};

use super::{END, names};
use crate::errors::Errors;
use crate::fields;
use crate::protocol::model::{Message, MessageKind, Protocol, Side, State, StateId, UPLOAD};
use crate::protocol::parse::{Keyword, Rule};
use crate::record::Record;

pub(super) fn check<'a>(
    protocol: &mut Protocol<'a>,
    has_states: bool,
    (variant, method): (&'a Variant, Ident),
    rule: &'a Rule,
    errors: &mut Errors,
) -> Option<Message<'a>> {
    let name = &variant.ident;
    let mut named = variant.fields.iter().filter_map(|field| field.ident.as_ref());
    if let Some(field) = named.find(|field| *field == UPLOAD && rule.upload.is_some()) {
        names::report_reserved(field, errors);
        return None;
    }
    let kind = kind(protocol, name, rule, errors);
    let mut moves = Vec::new();
    for (sources, target) in rule.targets.iter().filter(|_| rule.keyword == Keyword::Step) {
        let Some(to) = state(protocol, target, errors) else { continue };
        let is_source = |state: &State| rule.states[sources.clone()].contains(&state.name);
        let from =
            (0..protocol.states.len()).filter(|&id| id != to && is_source(&protocol.states[id]));
        moves.extend(from.map(|from| (from, to)));
    }
    let states = if rule.states.is_empty() && !has_states {
        vec![protocol.start]
    } else {
        states(protocol, name, rule, errors)?
    };
    let sender = sender(protocol, name, rule, &states, errors)?;
    let types = variant
        .fields
        .iter()
        .map(|field| &field.ty)
        .chain(&rule.reply)
        .chain(&rule.stream)
        .chain(&rule.error)
        .chain(&rule.upload);
    if !fields::are_owned(types, errors) {
        return None;
    }
    Some(Message {
        variant,
        name: name.clone(),
        record: Record::new(&variant.fields, !protocol.input.generics.params.is_empty()),
        method,
        kind,
        sender,
        moves,
        states,
        upload: rule.upload.as_ref().filter(|_| rule.keyword == Keyword::Call),
        max_size: rule.max_size.clone(),
        max_reply: rule.max_reply.clone(),
    })
}

fn kind(protocol: &Protocol<'_>, name: &Ident, rule: &Rule, errors: &mut Errors) -> MessageKind {
    only_a_step_moves(name, rule, errors);
    only_a_call_has_a_reply(name, rule, errors);
    only_a_call_has_an_upload(name, rule, errors);
    let core = &protocol.core;
    let error = rule.error.clone().unwrap_or_else(|| parse_quote!(#core::Untrusted));
    match rule.keyword {
        Keyword::Call if rule.outcomes.is_some() => MessageKind::Choice,
        Keyword::Call if let Some(item) = &rule.stream => {
            MessageKind::Stream { item: Box::new(item.clone()), error: Box::new(error) }
        }
        Keyword::Event => MessageKind::Event,
        Keyword::Step => MessageKind::Step,
        Keyword::Call => MessageKind::Call {
            reply: Box::new(rule.reply.clone().unwrap_or_else(|| parse_quote!(()))),
        },
        Keyword::Notice => MessageKind::Notice,
    }
}

fn only_a_step_moves(name: &Ident, rule: &Rule, errors: &mut Errors) {
    let Some((_, target)) = rule.targets.first() else { return };
    let kind = match rule.keyword {
        Keyword::Step => return,
        Keyword::Call => {
            return errors.at(
                target,
                format!("only an outcome of the call `{name}` can move the state, as in `outcomes(Done => {target})`"),
            );
        }
        Keyword::Event => "event",
        Keyword::Notice => "notice",
    };
    errors.at(
        target,
        format!("the {kind} `{name}` cannot move the state; remove `=> {target}`, or make it a `#[step]`"),
    );
}

fn only_a_call_has_an_upload(name: &Ident, rule: &Rule, errors: &mut Errors) {
    let Some(item) = &rule.upload else { return };
    if rule.keyword != Keyword::Call {
        errors.at(item, format!("only a call has an upload; make `{name}` a `#[call]`"));
    }
}

fn only_a_call_has_a_reply(name: &Ident, rule: &Rule, errors: &mut Errors) {
    if rule.keyword == Keyword::Call {
        return a_call_has_a_reply_or_a_stream(name, rule, errors);
    }
    let problem = format!("only a call has a reply; make `{name}` a `#[call]`");
    if let Some(answer) = [&rule.reply, &rule.stream, &rule.error].into_iter().flatten().next() {
        errors.at(answer, problem);
    } else if let Some((word, _)) = &rule.outcomes {
        errors.at(word, format!("only a call has outcomes; make `{name}` a `#[call]`"));
    } else if let Some(limit) = &rule.max_reply {
        errors.at(limit, problem);
    }
}

fn a_call_has_a_reply_or_a_stream(name: &Ident, rule: &Rule, errors: &mut Errors) {
    let answer = [&rule.reply, &rule.stream, &rule.error].into_iter().flatten().next();
    match (&rule.reply, &rule.stream, &rule.error) {
        _ if let (Some(answer), Some(_)) = (answer, &rule.outcomes) => errors.at(
            answer,
            format!("`{name}` has outcomes, so it has no other answer; put this in an outcome, as in `Accepted(..)`"),
        ),
        (Some(reply), Some(_), _) => errors.at(
            reply,
            format!("`{name}` has a stream, so it has no `reply`; to end it with an error of your own, write `error = ..`"),
        ),
        (_, None, Some(error)) => errors.at(
            error,
            format!("only a stream has an `error`; give `{name}` a `reply = Result<.., ..>`"),
        ),
        _ => {}
    }
}

/// Finds a state. The built-in `End` is added to the protocol when it is first named.
pub(super) fn state(
    protocol: &mut Protocol<'_>,
    name: &Ident,
    errors: &mut Errors,
) -> Option<StateId> {
    if name == END && protocol.states.iter().all(|state| state.name != END) {
        protocol.states.push(State { name: name.clone(), mover: None, origin: None });
    }
    super::state(&protocol.states, name, errors)
}

fn states(
    protocol: &mut Protocol<'_>,
    name: &Ident,
    rule: &Rule,
    errors: &mut Errors,
) -> Option<Vec<StateId>> {
    if rule.states.is_empty() {
        let mark = rule.mark.to_token_stream();
        let example = &protocol.states[protocol.start].name;
        errors.at(
            &rule.mark,
            format!("say in which state `{name}` is sent, as in `#[{mark}({example})]`"),
        );
    }
    let mut states = Vec::new();
    for written in &rule.states {
        let Some(id) = state(protocol, written, errors) else { continue };
        if protocol.states[id].mover.is_none() {
            errors.at(written, format!("`{written}` is terminal, so `{name}` cannot be sent in it; use an earlier state"));
        } else if states.contains(&id) {
            errors.at(written, format!("`{written}` is listed twice; keep one"));
        } else {
            states.push(id);
        }
    }
    (!states.is_empty()).then_some(states)
}

fn sender(
    protocol: &Protocol<'_>,
    name: &Ident,
    rule: &Rule,
    states: &[StateId],
    errors: &mut Errors,
) -> Option<Side> {
    let first_mover = protocol.states[states[0]].mover?;
    let sender = match (&rule.from, rule.keyword) {
        (Some(side), _) => super::side(&protocol.sides, side, errors)?,
        (None, Keyword::Notice | Keyword::Event) => first_mover.other(),
        (None, Keyword::Step | Keyword::Call) => first_mover,
    };
    let who = protocol.side(sender);
    if rule.keyword == Keyword::Event
        && states.iter().all(|&state| protocol.states[state].mover == Some(sender))
    {
        errors.at(
            rule.from.as_ref().unwrap_or(name),
            format!(
                "`{who}` moves every state of `{name}`, so it needs no event; make it a `#[step]`"
            ),
        );
    }
    for state in states.iter().map(|&id| &protocol.states[id]) {
        let place = &state.name;
        let problem = match (rule.keyword, state.mover == Some(sender)) {
            (Keyword::Step, false) => format!(
                "`{who}` cannot send the step `{name}` in `{place}`, which only `{}` moves; \
                 make it an `#[event({place})]`, of which each one arrives, or a `#[notice({place})]`, \
                 whose repeats merge into the latest",
                protocol.side(sender.other()),
            ),
            (Keyword::Call, false) if rule.outcomes.is_some() => format!(
                "`{name}` has outcomes, so `{who}` can call it only in a state that it moves, which `{place}` is not"
            ),
            (Keyword::Notice, true) => format!(
                "`{who}` moves `{place}`, so it sends no notice there; make `{name}` a `#[step({place})]`"
            ),
            (Keyword::Call, false) if rule.from.is_none() => format!(
                "different sides move the states of `{name}`; say who calls, as in `from = {who}`"
            ),
            _ => continue,
        };
        let written = rule.states.iter().find(|written| *written == place);
        errors.at(rule.from.as_ref().or(written).unwrap_or(name), problem);
    }
    Some(sender)
}
