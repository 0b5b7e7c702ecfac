//! Turns a parsed declaration into the model of a protocol, and reports its mistakes.
//!
//! A faulty part is reported once and then left out or mended, so the model is always expandable.

mod graph;
mod message;
mod names;
mod outcomes;

use syn::{Ident, parse_quote};

use super::model::{Protocol, Side, State, StateId};
use super::parse::{Declaration, Header};
use crate::errors::Errors;

/// The name of the built-in terminal state. In `states(..)` it also stands in place of a side, as
/// in `Done = End`, to mark another state as terminal.
const END: &str = "End";

/// The only state of a protocol that declares none.
const OPEN: &str = "Open";

pub(super) fn protocol<'a>(
    declaration: &'a Declaration<'a>,
    errors: &mut Errors,
) -> Option<Protocol<'a>> {
    let Declaration { input, header, messages } = declaration;
    let sides = sides(header, errors)?;
    let states = states(header, &sides, errors)?;
    let has_states = header.states.is_some();
    let mut protocol = Protocol {
        input,
        start: start(header, &states, errors),
        core: header.core.clone().unwrap_or_else(|| parse_quote!(::ipc_core)),
        sides,
        states,
        messages: Vec::new(),
        version: header.version.clone(),
        is_described: header.described.is_some(),
        max_calls: header.max_calls.clone(),
        max_shared: header.max_shared.clone(),
    };
    for &(variant, ref rule) in messages {
        if let Some(method) = names::of_message(&protocol, variant, rule.method.as_ref(), errors)
            && let Some(message) =
                message::check(&mut protocol, has_states, (variant, method), rule, errors)
        {
            protocol.messages.push(message);
        }
    }
    outcomes::add(&mut protocol, messages, errors);
    // A message that was left out would make its states look empty or unreachable.
    if errors.is_empty() {
        graph::check(&protocol, has_states, errors);
    }
    Some(protocol)
}

fn sides(header: &Header, errors: &mut Errors) -> Option<[Ident; 2]> {
    match header.sides.as_slice() {
        [] => Some([parse_quote!(Client), parse_quote!(Server)]),
        [first, second] => {
            names::of_sides(first, second, errors).then(|| [first.clone(), second.clone()])
        }
        [culprit] | [_, _, culprit, ..] => {
            errors
                .at(culprit, "a protocol has exactly two sides, as in `#[protocol(Host, Worker)]`");
            None
        }
    }
}

fn states(header: &Header, sides: &[Ident; 2], errors: &mut Errors) -> Option<Vec<State>> {
    let Some((word, entries)) = &header.states else {
        let name = Ident::new(OPEN, proc_macro2::Span::call_site());
        return Some(vec![State { name, mover: Some(Side::First), origin: None }]);
    };
    if entries.iter().all(|entry| entry.mover == END) {
        let first = &sides[0];
        errors.at(
            word,
            format!("there is no start state; list one first, as in `states(Idle = {first})`"),
        );
        return None;
    }
    let mut states = Vec::new();
    let mut movers_known = true;
    for entry in entries {
        let mover = if entry.mover == END {
            None
        } else {
            let mover = side(sides, &entry.mover, errors);
            movers_known &= mover.is_some();
            mover
        };
        if names::of_state(&states, &entry.name, errors) {
            states.push(State { name: entry.name.clone(), mover, origin: None });
        }
    }
    (movers_known && !states.is_empty()).then_some(states)
}

fn start(header: &Header, states: &[State], errors: &mut Errors) -> StateId {
    if let [first, second, ..] = header.starts.as_slice() {
        errors
            .at(second, format!("there are two start states, `{first}` and `{second}`; keep one"));
    }
    let written = header.starts.first();
    let Some(start) = written.map_or(Some(0), |name| state(states, name, errors)) else { return 0 };
    let State { name, mover, .. } = &states[start];
    if mover.is_none() {
        errors.at(
            written.unwrap_or(name),
            format!("the start state `{name}` is terminal; list another state first, or name it with `start = ..`"),
        );
    }
    start
}

fn side(sides: &[Ident; 2], name: &Ident, errors: &mut Errors) -> Option<Side> {
    let found = Side::BOTH.into_iter().find(|&side| sides[side as usize] == *name);
    if found.is_none() {
        let [first, second] = sides;
        errors.at(name, format!("unknown side `{name}`; the sides are `{first}` and `{second}`"));
    }
    found
}

fn state(states: &[State], name: &Ident, errors: &mut Errors) -> Option<StateId> {
    let found = states.iter().position(|state| state.name == *name);
    if found.is_none() {
        let known: Vec<_> = states.iter().map(|state| format!("`{}`", state.name)).collect();
        let remedy = match states {
            [only] if only.name == OPEN => {
                format!("leave it out, or declare it with `#[protocol(states({name} = <side>))]`")
            }
            _ => format!("use one of {}, or add it to `states(..)`", known.join(", ")),
        };
        errors.at(name, format!("unknown state `{name}`; {remedy}"));
    }
    found
}
