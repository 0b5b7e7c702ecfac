//! Draws a protocol as a Mermaid state diagram.

use super::model::{MessageKind, Protocol, StateId, label};

pub(super) fn mermaid(protocol: &Protocol<'_>) -> String {
    let name = |state: StateId| label(&protocol.states[state].name);
    let mut lines = vec![format!("[*] --> {}", name(protocol.start))];
    for (id, state) in protocol.states.iter().enumerate() {
        let from = name(id);
        // Mermaid draws only one arrow from a state to itself, so those share a label.
        let mut loops = Vec::new();
        for message in protocol.messages.iter().filter(|message| message.states.contains(&id)) {
            let verb = match message.kind {
                MessageKind::Step { .. } => "sends",
                MessageKind::Call { .. } => "calls",
                MessageKind::Stream { .. } => "asks for a stream of",
                MessageKind::Event => "emits",
                MessageKind::Notice => "notifies",
            };
            let (sender, sent) = (label(protocol.side(message.sender)), label(message.name()));
            let label = format!("{sender} {verb} {sent}");
            match message.leaves(id) {
                Some(to) => lines.push(format!("{from} --> {}: {label}", name(to))),
                None => loops.push(label),
            }
        }
        if !loops.is_empty() {
            lines.push(format!("{from} --> {from}: {}", loops.join("<br>")));
        }
        if state.mover.is_none() {
            lines.push(format!("{from} --> [*]"));
        }
    }
    format!("stateDiagram-v2\n    {}\n", lines.join("\n    "))
}
