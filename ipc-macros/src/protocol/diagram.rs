//! Draws a protocol as a Mermaid state diagram.

use super::model::{MessageKind, Protocol, StateId, label};

pub(super) fn mermaid(protocol: &Protocol<'_>) -> String {
    let name = |state: StateId| label(&protocol.states[state].name);
    let waiting = protocol.states.iter().filter(|state| state.origin.is_some());
    let mut lines: Vec<_> =
        waiting.map(|state| format!("state {} <<choice>>", label(&state.name))).collect();
    lines.push(format!("[*] --> {}", name(protocol.start)));
    for (id, state) in protocol.states.iter().enumerate() {
        let from = name(id);
        // Mermaid draws only one arrow from a state to itself, so those share a label.
        let mut loops = Vec::new();
        for message in protocol.messages.iter().filter(|message| message.states.contains(&id)) {
            let verb = match message.kind {
                MessageKind::Step => "sends",
                MessageKind::Call { .. } | MessageKind::Choice => "calls",
                MessageKind::Outcome { .. } => "answers",
                MessageKind::Stream { .. } => "asks for a stream of",
                MessageKind::Event => "emits",
                MessageKind::Notice => "notifies",
            };
            let (sender, sent) =
                (label(protocol.side(message.sender)), label(&message.variant.ident));
            let upload = message.upload.map_or("", |_| " with an upload");
            let label = format!("{sender} {verb} {sent}{upload}");
            match message.leaves(id) {
                Some(to) => lines.push(format!("{from} --> {}: {label}", name(to))),
                None => loops.push(label),
            }
        }
        // Those of a state that waits for an outcome are drawn where the call was made.
        if !loops.is_empty() && state.origin.is_none() {
            lines.push(format!("{from} --> {from}: {}", loops.join("<br>")));
        }
        if state.mover.is_none() {
            lines.push(format!("{from} --> [*]"));
        }
    }
    format!("stateDiagram-v2\n    {}\n", lines.join("\n    "))
}
