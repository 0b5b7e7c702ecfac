//! Checks that the names in a declaration give distinct types, modules and methods.
//!
//! Each function says whether the name can be used.

use quote::format_ident;
use syn::{Ident, Variant, ext::IdentExt};

use super::END;
use crate::errors::Errors;
use crate::protocol::model::{Protocol, State, snake_case};

/// Methods that endpoints have of their own.
const METHODS: [&str; 7] =
    ["recv", "recv_timeout", "try_recv", "recv_async", "sender", "receiver", "serve"];

/// The methods of `Endpoint`. They take `&self`, so on `Any` one would silently win over a step
/// of the same name, which takes `&mut self`.
const TRAIT_METHODS: [&str; 8] = [
    "set_nonblocking",
    "set_limits",
    "has_room",
    "flush",
    "check_open",
    "readable",
    "writable",
    "flushed",
];

/// Types that stand beside the states in a side's module.
const TYPES: [&str; 3] = ["Any", "InAny", "Handler"];

/// Fields that a received message gains.
const FIELDS: [&str; 2] = ["next", "reply"];

pub(super) fn of_sides(first: &Ident, second: &Ident, errors: &mut Errors) -> bool {
    let misnamed = |side: &&Ident| *side == END || snake_case(side) == **side;
    if snake_case(first) == snake_case(second) {
        errors.at(second, format!("both sides are named `{first}`; rename one"));
    } else if let Some(side) = [first, second].into_iter().find(misnamed) {
        errors.at(
            side,
            format!("a side cannot be named `{side}`; use a type's name, such as `Host`"),
        );
    } else {
        return true;
    }
    false
}

pub(super) fn of_state(earlier: &[State], name: &Ident, errors: &mut Errors) -> bool {
    let generated_for = |state: &Ident, other: &Ident| {
        let state = state.unraw();
        [format!("In{state}"), format!("{state}Sender"), format!("{state}Receiver")]
            .iter()
            .any(|name| other == name)
    };
    let mut earlier = earlier.iter().map(|state| &state.name);
    let problem = if earlier.clone().any(|state| state == name) {
        format!("the state `{name}` is declared twice; remove or rename one")
    } else if name == END {
        format!("`{END}` is built in; remove it from `states(..)`")
    } else if TYPES.iter().any(|taken| name == taken) {
        format!("`{name}` is the name of a generated type; rename the state")
    } else if let Some(state) =
        earlier.find(|state| generated_for(state, name) || generated_for(name, state))
    {
        format!("the types generated for `{name}` and `{state}` share a name; rename one state")
    } else {
        return true;
    };
    errors.at(name, problem);
    false
}

pub(super) fn of_message(protocol: &Protocol<'_>, variant: &Variant, errors: &mut Errors) -> bool {
    let name = &variant.ident;
    let method = snake_case(name);
    let mut earlier = protocol.messages.iter().map(|message| message.name());
    let is_try_form = |long: &Ident, short: &Ident| {
        snake_case(long) == format_ident!("try_{}", snake_case(short))
    };
    let mut fields = variant.fields.iter().filter_map(|field| field.ident.as_ref());
    if earlier.clone().any(|earlier| earlier == name) {
        // rustc reports a variant that is defined twice.
    } else if let Some(twin) = earlier.clone().find(|earlier| snake_case(earlier) == method) {
        errors.at(
            name,
            format!("`{twin}` and `{name}` would both be sent by `{method}()`; rename one"),
        );
    } else if let Some(twin) =
        earlier.find(|twin| is_try_form(name, twin) || is_try_form(twin, name))
    {
        errors
            .at(name, format!("a message's `try_` form is reserved; rename `{twin}` or `{name}`"));
    } else if METHODS.iter().chain(&TRAIT_METHODS).any(|taken| method == taken) {
        errors.at(name, format!("endpoints already have a method `{method}()`; rename `{name}`"));
    } else if let Some(field) = fields.find(|field| FIELDS.iter().any(|taken| *field == taken)) {
        errors.at(
            field,
            format!(
                "`{field}` is reserved for a field that received messages gain; rename this one"
            ),
        );
    } else {
        return true;
    }
    false
}
