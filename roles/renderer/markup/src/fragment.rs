//! Parses the markup that a script gives an element.

use std::cell::RefCell;

use blitz_dom::{BaseDocument, NodeId};
use html5ever::TokenizerResult;
use html5ever::tokenizer::{BufferQueue, Tokenizer, TokenizerOpts};
use html5ever::tree_builder::{TreeBuilder, TreeBuilderOpts, TreeSink};

use crate::guard;
use crate::parse::Shallow;
use crate::sink::{Sink, node};

/// Bytes parsed between two counts of the nodes. One tag can reopen hundreds of elements.
const STRIDE: usize = 128;

/// Parses `text` as the content of the element `context`, into at most `depth` levels of elements.
///
/// Gives a node outside the document that holds the result, or `None` as soon as `may_go_on`
/// objects to the number of nodes made so far.
pub fn parse_fragment(
    document: &mut BaseDocument,
    context: NodeId,
    mut text: &str,
    depth: usize,
    may_go_on: impl Fn(usize) -> bool,
) -> Option<NodeId> {
    let sink = Sink::new(document);
    sink.has_base.set(true);
    let before = sink.nodes();
    let options = TreeBuilderOpts { scripting_enabled: true, ..Default::default() };
    let builder = TreeBuilder::new_for_fragment(sink, context, None, options);
    let initial_state = Some(builder.tokenizer_state_for_context_elem(true));
    // The parser puts all of it in an `<html>`.
    let shallow = Shallow { builder, depth: depth + 1, closed: RefCell::default() };
    let options = TokenizerOpts { initial_state, discard_bom: false, ..Default::default() };
    let (tokenizer, input) = (Tokenizer::new(shallow, options), BufferQueue::default());
    while !text.is_empty() {
        let (piece, rest) = text.split_at(text.ceil_char_boundary(STRIDE));
        text = rest;
        input.push_back(piece.into());
        while !matches!(tokenizer.feed(&input), TokenizerResult::Done) {}
        if !may_go_on(tokenizer.sink.builder.sink.nodes() - before) {
            return None;
        }
    }
    tokenizer.end();
    let root = tokenizer.sink.builder.sink.finish();
    let holder = node(document, root).children.pop()?;
    node(document, holder).parent = None;
    document.mutate().remove_and_drop_node(root);
    guard::admit(document, holder, depth + 1);
    Some(holder)
}
