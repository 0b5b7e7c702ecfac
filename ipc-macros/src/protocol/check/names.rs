//! Checks that the names in a declaration give distinct types, modules and methods.
//!
//! Each function says whether the name can be used.

use quote::format_ident;
use syn::{Ident, Variant, ext::IdentExt};

use super::END;
use crate::errors::Errors;
use crate::protocol::model::{Message, Protocol, State, snake_case};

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

/// Returns the name of the method that sends the message: `chosen`, or else the variant's name in
/// snake case.
pub(super) fn of_message(
    protocol: &Protocol<'_>,
    variant: &Variant,
    chosen: Option<&Ident>,
    errors: &mut Errors,
) -> Option<Ident> {
    let name = &variant.ident;
    let method = chosen.cloned().unwrap_or_else(|| snake_case(name));
    let (culprit, mut earlier) = (chosen.unwrap_or(name), protocol.messages.iter());
    let is_try_form = |long: &Ident, short: &Ident| *long == format_ident!("try_{}", short);
    let mut fields = variant.fields.iter().filter_map(|field| field.ident.as_ref());
    let way_round =
        format!("choose another in the mark of `{name}`, as in `method = send_{}`", method.unraw());
    if earlier.clone().any(|earlier| earlier.name() == name) {
        // rustc reports a variant that is defined twice.
    } else if let Some(twin) = earlier.clone().find(|earlier| earlier.method == method) {
        let twin = twin.name();
        errors.at(
            culprit,
            format!("`{twin}` and `{name}` would both be sent by `{method}()`; {way_round}"),
        );
    } else if let Some(twin) = earlier
        .find(|twin| is_try_form(&method, &twin.method) || is_try_form(&twin.method, &method))
    {
        let twin = &twin.method;
        errors.at(
            culprit,
            format!(
                "one of `{twin}()` and `{method}()` is the `try_` form of the other; {way_round}"
            ),
        );
    } else if METHODS.iter().chain(&TRAIT_METHODS).any(|taken| method == taken) {
        errors.at(culprit, format!("endpoints already have a method `{method}()`; {way_round}"));
    } else if let Some(field) = fields.find(|field| FIELDS.iter().any(|taken| *field == taken)) {
        report_reserved(field, errors);
    } else {
        return Some(method);
    }
    None
}

pub(super) fn report_reserved(field: &Ident, errors: &mut Errors) {
    errors.at(
        field,
        format!("`{field}` is reserved for a field that received messages gain; rename this one"),
    );
}

/// Each outcome of a call gives one endpoint three methods.
pub(super) fn among_outcomes<'a>(
    mut earlier: impl Iterator<Item = &'a Ident>,
    name: &Ident,
    errors: &mut Errors,
) -> bool {
    let methods = |name: &Ident| {
        let method = snake_case(name).unraw();
        [format!("{method}"), format!("try_{method}"), format!("{method}_async")]
    };
    let own = methods(name);
    let Some(twin) = earlier.find(|twin| methods(twin).iter().any(|it| own.contains(it))) else {
        return true;
    };
    let problem = match twin == name {
        true => format!("`{name}` is listed twice; keep one"),
        false => format!(
            "the methods for the outcomes `{twin}` and `{name}` would share a name; rename one"
        ),
    };
    errors.at(name, problem);
    false
}

/// `name` and `method` are those that the outcome has among all messages. On the endpoint that chooses it, the
/// method has only the outcome's own name.
pub(super) fn of_outcome(
    protocol: &Protocol<'_>,
    outcome: &Variant,
    (name, method): (&Ident, &Ident),
    errors: &mut Errors,
) -> bool {
    let (own, short) = (&outcome.ident, snake_case(&outcome.ident));
    let mut fields = outcome.fields.iter().filter_map(|field| field.ident.as_ref());
    let is_twin = |other: &&Message<'_>| {
        other.name == *name
            || other.method == *method
            || (!other.is_step() && other.method == short)
    };
    if let Some(twin) = protocol.messages.iter().find(is_twin) {
        let twin = twin.name();
        errors.at(own, format!("the outcome `{own}` and `{twin}` would share a name; rename one"));
    } else if METHODS.iter().chain(&TRAIT_METHODS).any(|taken| short == taken) {
        errors.at(own, format!("endpoints already have a method `{short}()`; rename the outcome"));
    } else if let Some(field) = fields.find(|field| *field == "next") {
        report_reserved(field, errors);
    } else {
        return true;
    }
    false
}
