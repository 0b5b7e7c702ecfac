//! Which `<script>` elements run, and in what order.

use std::collections::{HashMap, VecDeque};

use blitz_dom::{ElementData, LocalName, NodeId, local_name};
use contracts::ContentType;
use url::Url;

use crate::LoadId;

/// The kinds of `<script>` that do something.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum ScriptKind {
    Classic,
    Module,
    ImportMap,
}

impl ScriptKind {
    pub(crate) fn of(element: &ElementData) -> Option<Self> {
        if element.name.local != local_name!("script") {
            return None;
        }
        let kind = element.attr(local_name!("type")).unwrap_or_default().trim();
        match &*kind.to_ascii_lowercase() {
            "module" => Some(Self::Module),
            "importmap" => Some(Self::ImportMap),
            _ if element.has_attr(LocalName::from("nomodule")) => None,
            "" => Some(Self::Classic),
            other => {
                let is_javascript =
                    !other.contains(';') && ContentType::parse(other).is_javascript();
                is_javascript.then_some(Self::Classic)
            }
        }
    }
}

/// What a script waits for, besides its source.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Lane {
    /// The earlier scripts of the markup.
    Blocking,
    /// Those, and the earlier deferred ones.
    Deferred,
    /// The earlier ones that scripts inserted with `async = false`.
    Ordered,
    /// Nothing.
    Async,
}

#[derive(Debug)]
pub(crate) struct Source {
    /// What stack traces call it.
    pub(crate) name: String,
    pub(crate) text: String,
    /// Whether it came in an opaque response. If so, the details of its errors are hidden.
    pub(crate) is_opaque: bool,
}

#[derive(Debug)]
pub(crate) enum Script {
    Inline(NodeId),
    /// A script with a `src`. `None` means that its load failed.
    External(NodeId, Option<Source>),
    /// All that it imports has come.
    Module(NodeId, Url),
}

#[derive(Debug)]
enum Place {
    Ready(Script),
    Held(LoadId),
}

#[derive(Debug, Default)]
pub(crate) struct Queue {
    lanes: [VecDeque<Place>; 4],
    /// The sources that have arrived for held places.
    arrived: HashMap<LoadId, Script>,
}

impl Queue {
    pub(crate) fn push(&mut self, lane: Lane, script: Script) {
        self.lanes[lane as usize].push_back(Place::Ready(script));
    }

    /// Keeps a place for a script that is loading. An async one gets its place when it arrives.
    pub(crate) fn hold(&mut self, lane: Lane, load: LoadId) {
        if lane != Lane::Async {
            self.lanes[lane as usize].push_back(Place::Held(load));
        }
    }

    /// Keeps a place ahead of the markup's remaining scripts, for the `index`th script that
    /// `document.write` has added in this turn.
    pub(crate) fn hold_next(&mut self, index: usize, load: LoadId) {
        let lane = &mut self.lanes[Lane::Blocking as usize];
        lane.insert(index.min(lane.len()), Place::Held(load));
    }

    pub(crate) fn arrive(&mut self, lane: Lane, load: LoadId, script: Script) {
        match lane {
            Lane::Async => self.push(lane, script),
            _ => drop(self.arrived.insert(load, script)),
        }
    }

    pub(crate) fn is_empty(&self, lane: Lane) -> bool {
        self.lanes[lane as usize].is_empty()
    }

    pub(crate) fn is_ready(&self, lane: Lane) -> bool {
        self.lanes[lane as usize].front().is_some_and(|place| match place {
            Place::Ready(_) => true,
            Place::Held(load) => self.arrived.contains_key(load),
        })
    }

    /// Takes the first script of a lane that [is ready](Self::is_ready).
    pub(crate) fn pop(&mut self, lane: Lane) -> Option<Script> {
        match self.lanes[lane as usize].pop_front()? {
            Place::Ready(script) => Some(script),
            Place::Held(load) => self.arrived.remove(&load),
        }
    }
}
