//! Checks the outcomes of calls, and adds the states and the steps that they stand for.

use quote::format_ident;
use syn::ext::IdentExt;
use syn::{Ident, Variant};

use super::{message, names};
use crate::errors::Errors;
use crate::fields;
use crate::protocol::model::{
    Message, MessageKind, Protocol, State, StateId, outcome_enum, snake_case,
};
use crate::protocol::parse::{Outcome, Rule};
use crate::record::Record;

pub(super) fn add<'a>(
    protocol: &mut Protocol<'a>,
    declared: &'a [(&'a Variant, Rule)],
    errors: &mut Errors,
) {
    // Every target is found first, so that no user can name a state that is added here.
    let mut calls = Vec::new();
    for (variant, rule) in declared {
        let is_it =
            |it: &Message<'_>| it.name == variant.ident && matches!(it.kind, MessageKind::Choice);
        if let Some((word, outcomes)) = &rule.outcomes
            && protocol.messages.iter().any(is_it)
        {
            calls.push((
                &variant.ident,
                targets(protocol, (&variant.ident, word), outcomes, errors),
            ));
        }
    }
    for (call, outcomes) in calls {
        if let Some(index) = protocol.messages.iter().position(|it| it.name == *call) {
            add_states(protocol, index, errors);
            add_steps(protocol, index, outcomes, errors);
        }
    }
}

/// Each outcome, with the state that it names.
fn targets<'a>(
    protocol: &mut Protocol<'_>,
    (call, word): (&Ident, &Ident),
    outcomes: &'a [Outcome],
    errors: &mut Errors,
) -> Vec<(&'a Variant, Option<StateId>)> {
    if outcomes.iter().all(|outcome| outcome.target.is_none()) {
        errors.at(
            word,
            format!("no outcome of `{call}` leads to a state; write one as `Accepted => State`, or use `reply = ..`"),
        );
    }
    let enumeration = outcome_enum(call);
    if let Some(state) = protocol.states.iter().find(|state| state.name == enumeration) {
        errors.at(
            &state.name,
            format!("`{enumeration}` is the name of a generated type; rename the state"),
        );
    }
    let mut kept: Vec<&Outcome> = Vec::new();
    for outcome in outcomes {
        let earlier = kept.iter().map(|earlier| &earlier.variant.ident);
        if names::among_outcomes(earlier, &outcome.variant.ident, errors) {
            kept.push(outcome);
        }
    }
    let mut state = |name: &Option<Ident>| message::state(protocol, name.as_ref()?, errors);
    kept.into_iter().map(|outcome| (&outcome.variant, state(&outcome.target))).collect()
}

/// Adds a state to wait in, for each one in which the call can be made. Calls, events and notices go on there as
/// before the call, so only the outcome's state can cross them.
fn add_states(protocol: &mut Protocol<'_>, call: usize, errors: &mut Errors) {
    for origin in protocol.messages[call].states.clone() {
        let Message { name, sender, .. } = &protocol.messages[call];
        let name =
            format_ident!("{}From{}", name, protocol.states[origin].name, span = name.span());
        names::of_state(&protocol.states, &name, errors);
        let waiting = protocol.states.len();
        protocol.states.push(State { name, mover: Some(sender.other()), origin: Some(origin) });
        protocol.messages[call].moves.push((origin, waiting));
        for message in &mut protocol.messages {
            if !message.is_step() && message.states.contains(&origin) {
                message.states.push(waiting);
            }
        }
    }
}

/// The steps come straight after their call, so that a message which a later version adds at the end moves none.
fn add_steps<'a>(
    protocol: &mut Protocol<'a>,
    call: usize,
    outcomes: Vec<(&'a Variant, Option<StateId>)>,
    errors: &mut Errors,
) {
    let mut place = call;
    for (variant, target) in outcomes {
        let Message { name: of, sender, moves, max_reply, .. } = &protocol.messages[call];
        let name = format_ident!("{}{}", of.unraw(), variant.ident, span = variant.ident.span());
        let method = snake_case(&name);
        if !names::of_outcome(protocol, variant, (&name, &method), errors)
            || !fields::are_owned(variant.fields.iter().map(|field| &field.ty), errors)
        {
            continue;
        }
        let step = Message {
            variant,
            name,
            record: Record::new(&variant.fields, !protocol.input.generics.params.is_empty()),
            method,
            kind: MessageKind::Outcome {
                call: of.clone(),
                stays: target.is_none() && moves.len() > 1,
            },
            sender: sender.other(),
            states: moves.iter().map(|&(_, waiting)| waiting).collect(),
            moves: moves
                .iter()
                .map(|&(origin, waiting)| (waiting, target.unwrap_or(origin)))
                .collect(),
            upload: None,
            max_size: max_reply.clone(),
            max_reply: None,
        };
        place += 1;
        protocol.messages.insert(place, step);
    }
}
