//! A checked protocol. Every index in it is valid, so expansion cannot fail.

use heck::ToSnakeCase;
use syn::{DeriveInput, Expr, Ident, LitStr, Path, Type, Variant, ext::IdentExt};

use crate::record::Record;

pub(super) struct Protocol<'a> {
    pub input: &'a DeriveInput,
    /// The path of `ipc-core`.
    pub core: Path,
    pub sides: [Ident; 2],
    pub states: Vec<State>,
    pub start: StateId,
    pub messages: Vec<Message<'a>>,
    pub version: Option<LitStr>,
    pub is_described: bool,
    pub max_calls: Option<Expr>,
    pub max_shared: Option<Expr>,
}

/// An index into [`Protocol::states`].
pub(super) type StateId = usize;

#[derive(Clone, Copy, PartialEq, Debug)]
pub(super) enum Side {
    First,
    Second,
}

pub(super) struct State {
    pub name: Ident,
    /// `None` in a terminal state.
    pub mover: Option<Side>,
}

pub(super) struct Message<'a> {
    pub variant: &'a Variant,
    pub record: Record<'a>,
    /// The name of the method that sends it, and of the one that handles it.
    pub method: Ident,
    pub kind: MessageKind,
    pub sender: Side,
    pub states: Vec<StateId>,
    pub max_size: Option<Expr>,
    pub max_reply: Option<Expr>,
}

pub(super) enum MessageKind {
    Step { target: Option<StateId> },
    Call { reply: Box<Type> },
    Stream { item: Box<Type>, error: Box<Type> },
    Event,
    Notice,
}

impl Side {
    pub(super) const BOTH: [Self; 2] = [Self::First, Self::Second];

    pub(super) fn other(self) -> Self {
        match self {
            Self::First => Self::Second,
            Self::Second => Self::First,
        }
    }
}

impl<'a> Protocol<'a> {
    pub(super) fn name(&self) -> &Ident {
        &self.input.ident
    }

    pub(super) fn side(&self, side: Side) -> &Ident {
        &self.sides[side as usize]
    }

    pub(super) fn sent_by(&self, side: Side) -> impl Iterator<Item = &Message<'a>> {
        self.messages.iter().filter(move |message| message.sender == side)
    }

    pub(super) fn sent_in(&self, state: StateId, side: Side) -> Vec<&Message<'a>> {
        self.sent_by(side).filter(|message| message.states.contains(&state)).collect()
    }
}

impl Message<'_> {
    pub(super) fn name(&self) -> &Ident {
        &self.variant.ident
    }

    pub(super) fn is_step(&self) -> bool {
        matches!(self.kind, MessageKind::Step { .. })
    }

    pub(super) fn is_call(&self) -> bool {
        matches!(self.kind, MessageKind::Call { .. } | MessageKind::Stream { .. })
    }

    /// The types of the message's answers, each with its name: `reply`, or `item` and `error`.
    pub(super) fn answers(&self) -> Vec<(&'static str, &Type)> {
        match &self.kind {
            MessageKind::Call { reply } => vec![("reply", reply)],
            MessageKind::Stream { item, error } => vec![("item", item), ("error", error)],
            MessageKind::Step { .. } | MessageKind::Event | MessageKind::Notice => Vec::new(),
        }
    }

    /// The types of the message's fields and answers.
    pub(super) fn types(&self) -> impl Iterator<Item = &Type> {
        let fields = self.record.fields.iter().map(|field| &field.ty);
        fields.chain(self.answers().into_iter().map(|(_, ty)| ty))
    }

    /// The state that this message leads to from `state`, if that is another one.
    pub(super) fn leaves(&self, state: StateId) -> Option<StateId> {
        match self.kind {
            MessageKind::Step { target } => target.filter(|&target| target != state),
            _ => None,
        }
    }
}

/// `name` as people read it, without `r#`.
pub(super) fn label(name: &Ident) -> String {
    name.unraw().to_string()
}

/// The name of the method or module for `name`: `GetAll` gives `get_all`, `Move` gives `r#move`.
pub(super) fn snake_case(name: &Ident) -> Ident {
    let snake = label(name).to_snake_case();
    if matches!(snake.as_str(), "" | "crate" | "self" | "super")
        || snake.starts_with(char::is_numeric)
    {
        Ident::new(&format!("_{snake}_"), name.span())
    } else if snake == "gen" || syn::parse_str::<Ident>(&snake).is_err() {
        Ident::new_raw(&snake, name.span())
    } else {
        Ident::new(&snake, name.span())
    }
}
