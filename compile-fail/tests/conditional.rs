//! What `#[cfg]` removes from a declaration is gone from the endpoints and from the wire.

use ipc_core::{Message, Protocol};

#[derive(Message, Debug, PartialEq)]
enum Shape {
    #[cfg(false)]
    Missing(Undefined),
    Line(#[cfg(false)] Undefined, u8),
}

#[derive(Protocol)]
enum Draw {
    #[cfg(false)]
    #[step]
    Missing(Undefined),
    #[cfg_attr(true, step)]
    Stroke {
        #[cfg(false)]
        missing: Undefined,
        #[cfg(true)]
        shape: Shape,
    },
}

#[test]
fn a_message_crosses_without_its_disabled_fields() {
    let (client, mut server) = draw::pair().unwrap();
    client.stroke(Shape::Line(4)).unwrap();
    let draw::server::InOpen::Stroke { shape } = server.recv().unwrap();
    assert_eq!(shape, Shape::Line(4));
}

#[test]
fn a_disabled_variant_is_no_message() {
    assert!(!Draw::SPEC.mermaid().contains("Missing"));
}
