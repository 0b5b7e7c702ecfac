//! Checks the states as a whole: each can be reached, and none is a dead end by accident.

use crate::errors::Errors;
use crate::protocol::model::{MessageKind, Protocol};

/// A frame gives a message's index in 16 bits.
const MAX_MESSAGES: usize = u16::MAX as usize;

pub(super) fn check(protocol: &Protocol<'_>, has_states: bool, errors: &mut Errors) {
    if protocol.messages.is_empty() {
        errors.at(
            protocol.name(),
            "a protocol needs a message; add a variant marked `#[call]` or `#[step]`",
        );
    } else if protocol.messages.len() > MAX_MESSAGES {
        errors.at(
            protocol.name(),
            format!("a protocol holds at most {MAX_MESSAGES} messages; split it"),
        );
    } else if has_states {
        every_state_is_reachable(protocol, errors);
        every_state_has_a_message(protocol, errors);
        no_event_can_be_overtaken(protocol, errors);
    }
}

fn every_state_is_reachable(protocol: &Protocol<'_>, errors: &mut Errors) {
    let mut reached = vec![false; protocol.states.len()];
    let mut frontier = vec![protocol.start];
    while let Some(state) = frontier.pop() {
        if !std::mem::replace(&mut reached[state], true) {
            let messages =
                protocol.messages.iter().filter(|message| message.states.contains(&state));
            frontier.extend(messages.filter_map(|message| message.leaves(state)));
        }
    }
    let start = &protocol.states[protocol.start].name;
    for (state, reached) in protocol.states.iter().zip(reached) {
        let name = &state.name;
        // A state that the user did not write is unreachable only when a declared one is, too.
        if !reached && name != super::END && state.origin.is_none() {
            errors.at(
                name,
                format!("`{name}` cannot be reached from the start state `{start}`; add a step to it, or remove it"),
            );
        }
    }
}

fn every_state_has_a_message(protocol: &Protocol<'_>, errors: &mut Errors) {
    for (id, state) in protocol.states.iter().enumerate() {
        let name = &state.name;
        if state.mover.is_some()
            && !protocol.messages.iter().any(|message| message.states.contains(&id))
        {
            errors.at(
                name,
                format!("no message can be sent in `{name}`; add one, or make it terminal with `{name} = End`"),
            );
        }
    }
}

/// An event may be on its way while the state changes, so each state that can follow must declare
/// it too.
fn no_event_can_be_overtaken(protocol: &Protocol<'_>, errors: &mut Errors) {
    for event in
        protocol.messages.iter().filter(|message| matches!(message.kind, MessageKind::Event))
    {
        let mut following = event.states.clone();
        let mut index = 0;
        while let Some(&state) = following.get(index) {
            let steps = protocol.messages.iter().filter(|message| message.states.contains(&state));
            for next in steps.filter_map(|step| step.leaves(state)) {
                if !following.contains(&next) && protocol.states[next].mover.is_some() {
                    following.push(next);
                }
            }
            index += 1;
        }
        if let Some(&gap) = following.get(event.states.len()) {
            let (name, gap) = (event.name(), &protocol.states[gap].name);
            let states = following.iter().map(|&state| &protocol.states[state]);
            let written = states.filter(|state| state.origin.is_none());
            let all: Vec<_> = written.map(|state| state.name.to_string()).collect();
            errors.at(
                name,
                format!(
                    "the event `{name}` could be lost when the session moves on to `{gap}`; declare it in \
                     every state that can follow, as in `#[event({})]`",
                    all.join(" | ")
                ),
            );
        }
    }
}
