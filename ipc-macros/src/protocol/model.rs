//! A checked protocol. Every index in it is valid, so expansion cannot fail.
//!
//! A call with outcomes is a step into a state that the user did not write. The peer moves that state,
//! with one step for each outcome.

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

/// The name of an upload: in a mark, as a field of a received call, and as a handler's parameter.
pub(super) const UPLOAD: &str = "upload";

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
    /// In a state that waits for an outcome, the state in which the call was made.
    pub origin: Option<StateId>,
}

pub(super) struct Message<'a> {
    /// As it was written: in the enum, or for an outcome in its call's mark.
    pub variant: &'a Variant,
    /// An outcome's name starts with its call's.
    pub name: Ident,
    pub record: Record<'a>,
    /// The name of the method that sends it, and of the one that handles it.
    pub method: Ident,
    pub kind: MessageKind,
    pub sender: Side,
    pub states: Vec<StateId>,
    /// Each state that it leaves, with the one that it leads to.
    pub moves: Vec<(StateId, StateId)>,
    /// The type of its upload's items.
    pub upload: Option<&'a Type>,
    pub max_size: Option<Expr>,
    pub max_reply: Option<Expr>,
}

pub(super) enum MessageKind {
    Step,
    /// A call with outcomes.
    Choice,
    /// With `stays`, it leads back to whichever of several states its call was made in.
    Outcome {
        call: Ident,
        stays: bool,
    },
    Call {
        reply: Box<Type>,
    },
    Stream {
        item: Box<Type>,
        error: Box<Type>,
    },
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

    pub(super) fn tag(&self, message: &Message<'_>) -> u16 {
        (0..).zip(&self.messages).find(|(_, it)| it.name == message.name).map_or(0, |(tag, _)| tag)
    }

    pub(super) fn has_outcomes(&self) -> bool {
        self.messages.iter().any(Message::is_outcome)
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
        &self.name
    }

    /// Whether only the side that moves the state may send it.
    pub(super) fn is_step(&self) -> bool {
        matches!(self.kind, MessageKind::Step | MessageKind::Choice | MessageKind::Outcome { .. })
    }

    pub(super) fn is_outcome(&self) -> bool {
        matches!(self.kind, MessageKind::Outcome { .. })
    }

    pub(super) fn is_call(&self) -> bool {
        matches!(self.kind, MessageKind::Call { .. } | MessageKind::Stream { .. })
    }

    /// The types of the message's answers, each with its name: `reply`, or `item` and `error`.
    pub(super) fn answers(&self) -> Vec<(&'static str, &Type)> {
        match &self.kind {
            MessageKind::Call { reply } => vec![("reply", reply)],
            MessageKind::Stream { item, error } => vec![("item", item), ("error", error)],
            _ => Vec::new(),
        }
    }

    /// The types of all that travels apart from the message: its answers, and its `upload`.
    pub(super) fn companions(&self) -> Vec<(&'static str, &Type)> {
        self.answers().into_iter().chain(self.upload.map(|item| (UPLOAD, item))).collect()
    }

    /// The types of the message's fields and companions.
    pub(super) fn types(&self) -> impl Iterator<Item = &Type> {
        let fields = self.record.fields.iter().map(|field| &field.ty);
        fields.chain(self.companions().into_iter().map(|(_, ty)| ty))
    }

    /// The state that this message leads to from `state`, if that is another one.
    pub(super) fn leaves(&self, state: StateId) -> Option<StateId> {
        self.moves.iter().find(|&&(from, _)| from == state).map(|&(_, to)| to)
    }
}

/// The name of the enum that the caller of `call` matches on.
pub(super) fn outcome_enum(call: &Ident) -> Ident {
    quote::format_ident!("{}Outcome", call)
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
