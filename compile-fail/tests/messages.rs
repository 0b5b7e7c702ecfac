//! `#[derive(Message)]` carries types of every shape across a link.

use ipc_core::capability::SealedBytes;
use ipc_core::{Message, Protocol};

#[derive(Message, Debug, PartialEq, Clone)]
struct Unit;

#[derive(Message, Debug, PartialEq, Clone)]
struct NoFields {}

#[derive(Message, Debug, PartialEq, Clone)]
enum Never {}

#[derive(Message, Debug, PartialEq, Clone)]
enum Tree<T> {
    Leaf(T),
    Fork(Box<Self>, Box<Tree<T>>),
    Many { children: Vec<Self> },
}

#[derive(Message)]
struct Labelled<T, const N: usize = 2>
where
    T: Send,
{
    label: Label,
    items: [T; N],
}

#[derive(serde::Serialize, serde::Deserialize, Debug, PartialEq)]
struct Label(String);

#[derive(Protocol)]
enum Carry {
    #[step]
    Empty(Unit, NoFields, Option<Never>),
    #[step]
    Recursive(Tree<u8>),
    #[step]
    Generic(Labelled<SealedBytes>),
}

use carry::server::InOpen;

fn received(send: impl FnOnce(&carry::Client) -> ipc_core::Result<()>) -> InOpen {
    let (client, mut server) = carry::pair().unwrap();
    send(&client).unwrap();
    server.recv().unwrap()
}

#[test]
fn types_without_fields_or_variants_cross() {
    let message = received(|client| client.empty(Unit, NoFields {}, None));
    assert!(matches!(message, InOpen::Empty(Unit, NoFields {}, None)));
}

#[test]
fn a_recursive_type_keeps_its_shape() {
    let many = Tree::Many { children: vec![Tree::Leaf(2), Tree::Leaf(3)] };
    let tree = Tree::Fork(Box::new(Tree::Leaf(1)), Box::new(many));
    let message = received(|client| client.recursive(tree.clone()));
    assert!(matches!(message, InOpen::Recursive(copy) if copy == tree));
}

#[test]
fn a_generic_type_carries_capabilities_beside_serde_data() {
    let items = [SealedBytes::new(b"one"), SealedBytes::new(b"two")];
    let message =
        received(|client| client.generic(Labelled { label: Label("pair".into()), items }));
    let InOpen::Generic(Labelled { label, items }) = message else { panic!("got {message:?}") };
    assert_eq!(label, Label("pair".into()));
    assert_eq!(items.map(|item| item.map().unwrap().to_vec()), [b"one", b"two"]);
}
