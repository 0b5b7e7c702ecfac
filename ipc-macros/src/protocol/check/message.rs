//! Checks one message: its states, its kind and who may send it.

use quote::ToTokens;
use syn::{Ident, Variant, parse_quote};

use super::END;
use crate::errors::Errors;
use crate::fields;
use crate::protocol::model::{Message, MessageKind, Protocol, Side, State, StateId};
use crate::protocol::parse::{Keyword, Rule};

pub(super) fn check<'a>(
    protocol: &mut Protocol<'a>,
    has_states: bool,
    variant: &'a Variant,
    rule: Rule,
    errors: &mut Errors,
) -> Option<Message<'a>> {
    let name = &variant.ident;
    let kind = kind(protocol, name, &rule, errors);
    let states = if rule.states.is_empty() && !has_states {
        vec![protocol.start]
    } else {
        states(protocol, name, &rule, errors)?
    };
    let sender = sender(protocol, name, &rule, &states, errors)?;
    let types = variant.fields.iter().map(|field| &field.ty).chain(&rule.reply);
    if !fields::are_owned(types, errors) {
        return None;
    }
    let Rule { max_size, max_reply, .. } = rule;
    Some(Message { variant, kind, sender, states, max_size, max_reply })
}

fn kind(
    protocol: &mut Protocol<'_>,
    name: &Ident,
    rule: &Rule,
    errors: &mut Errors,
) -> MessageKind {
    only_a_step_moves(name, rule, errors);
    only_a_call_has_a_reply(name, rule, errors);
    match rule.keyword {
        Keyword::Step => MessageKind::Step {
            target: rule.target.as_ref().and_then(|name| state(protocol, name, errors)),
        },
        Keyword::Call => MessageKind::Call {
            reply: Box::new(rule.reply.clone().unwrap_or_else(|| parse_quote!(()))),
        },
        Keyword::Notice => MessageKind::Notice,
    }
}

fn only_a_step_moves(name: &Ident, rule: &Rule, errors: &mut Errors) {
    let kind = match rule.keyword {
        Keyword::Step => return,
        Keyword::Call => "call",
        Keyword::Notice => "notice",
    };
    if let Some(target) = &rule.target {
        errors.at(
            target,
            format!("the {kind} `{name}` cannot move the state; remove `=> {target}`, or make it a `#[step]`"),
        );
    }
}

fn only_a_call_has_a_reply(name: &Ident, rule: &Rule, errors: &mut Errors) {
    if rule.keyword == Keyword::Call {
        return;
    }
    let problem = format!("only a call has a reply; make `{name}` a `#[call]`");
    if let Some(reply) = &rule.reply {
        errors.at(reply, problem);
    } else if let Some(limit) = &rule.max_reply {
        errors.at(limit, problem);
    }
}

/// Finds a state. `End` comes into being when it is first named.
fn state(protocol: &mut Protocol<'_>, name: &Ident, errors: &mut Errors) -> Option<StateId> {
    if name == END && protocol.states.iter().all(|state| state.name != END) {
        protocol.states.push(State { name: name.clone(), mover: None });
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
        (None, Keyword::Notice) => first_mover.other(),
        (None, Keyword::Step | Keyword::Call) => first_mover,
    };
    let who = protocol.side(sender);
    for state in states.iter().map(|&id| &protocol.states[id]) {
        let place = &state.name;
        let problem = match (rule.keyword, state.mover == Some(sender)) {
            (Keyword::Step, false) => format!(
                "`{who}` cannot send the step `{name}` in `{place}`, which only `{}` moves; \
                 to ask for a change, declare a `#[notice({place})]`",
                protocol.side(sender.other()),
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
