//! Random changes to the tree, between layouts, must never panic Blitz or break the tree.

use blitz_dom::NodeData;
use scripting::Limits;

use crate::tab::{Tab, as_role, patient};

#[test]
fn random_mutations_leave_a_sound_tree() {
    let seeds = std::env::var("SEEDS").map_or(12, |count| count.parse().unwrap());
    for seed in 1..=seeds {
        println!("seed {seed}");
        as_role(move || {
            let html =
                format!("<body><script>let seed = {seed};{}</script>", include_str!("random.js"));
            let mut tab = Tab::limited(&html, Limits { dom: 4 << 20, ..patient() });
            for step in 0..60 {
                tab.wait(4);
                let (x, y) = (step as f32 * 3.0, step as f32);
                let hit = tab.document.borrow().hit(x, y);
                hit.map(|hit| tab.scripts.click(hit.node_id, Default::default(), tab.now));
            }
            let lines = tab.lines();
            assert!(lines.iter().all(|line| line.contains("for nodes and text")), "{lines:?}");
            let document = tab.document.borrow();
            document.visit(|id, node| {
                assert!(
                    node.flags.is_in_document()
                        && !matches!(node.data, NodeData::AnonymousBlock(_))
                );
                assert!(node.children.iter().all(|&child| node.with(child).parent == Some(id)));
            });
        });
    }
}
