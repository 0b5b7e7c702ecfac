//! Decodes and parses markup into a document, which always ends up with a root element.

use std::cell::RefCell;
use std::collections::HashMap;

use blitz_dom::{BaseDocument, LocalName, NodeId, local_name};
use contracts::ContentType;
use encoding_rs::{Encoding, UTF_8};
use html5ever::TokenizerResult;
use html5ever::tendril::TendrilSink;
use html5ever::tokenizer::{
    BufferQueue, Tag, TagKind, Token, TokenSink, TokenSinkResult, Tokenizer,
};
use html5ever::tree_builder::{TreeBuilder, TreeBuilderOpts, TreeSink};

use crate::sink::Sink;
use crate::{Content, charset, guard};

/// What comes before a text document. The parser drops the first line break in a `<pre>`.
const BEFORE_TEXT: &str = "<pre style='white-space:pre-wrap;overflow-wrap:break-word'>\n";

/// A document's bytes, and how to read them.
pub struct Source<'a> {
    /// Not yet decoded.
    pub bytes: &'a [u8],
    /// What its server says of it.
    pub content_type: &'a ContentType,
    /// What the bytes are.
    pub content: Content,
    /// Whether scripts run. If so, the content of a `<noscript>` is parsed as text.
    pub scripts: bool,
    /// The levels of elements that it may have.
    pub depth: usize,
}

/// What parsing finds out about a document.
pub struct Parsed {
    /// The encoding of its text.
    pub encoding: &'static Encoding,
    /// Whether its doctype, or its lack of one, asks for quirks mode.
    pub has_quirks: bool,
}

/// Fills an empty document.
pub fn parse(document: &mut BaseDocument, source: &Source<'_>) -> Parsed {
    let Source { bytes, content, .. } = *source;
    let certain = charset::certain(bytes, source.content_type);
    let likely = certain.or_else(|| charset::of_xml(bytes));
    let mut encoding = match content {
        Content::Xhtml => likely.unwrap_or(UTF_8),
        _ => likely.unwrap_or_else(|| charset::guess(bytes)),
    };
    let mut is_tentative = certain.is_none();
    let base = document.base_url().clone();
    let (root, has_quirks) = loop {
        let text = encoding.decode_with_bom_removal(bytes).0;
        let tentative = Some(encoding).filter(|_| std::mem::take(&mut is_tentative));
        let parsed = match content {
            Content::Html | Content::Image => html(document, &text, source, tentative),
            Content::Xhtml => xml(document, &text)
                .map_or_else(|| html(document, "", source, None), |root| Ok((root, false))),
            Content::Text => {
                let markup = [BEFORE_TEXT, &html_escape::encode_text(&text)].concat();
                html(document, &markup, source, None)
            }
        };
        match parsed {
            Ok(tree) => break tree,
            Err(declared) => {
                encoding = declared;
                document.set_base_url(base.as_str());
            }
        }
    };
    // The stand-in for the document node is one level more.
    guard::admit(document, root, source.depth + 1);
    let top = document.root_node().id;
    document.mutate().reparent_children(root, top);
    Parsed { encoding, has_quirks }
}

/// Gives the root, and whether it is in quirks mode.
///
/// Stops at a `<meta>` that overrules the `tentative` encoding, and gives the one that it declares.
fn html(
    document: &mut BaseDocument,
    text: &str,
    source: &Source<'_>,
    mut tentative: Option<&'static Encoding>,
) -> Result<(NodeId, bool), &'static Encoding> {
    let options = TreeBuilderOpts { scripting_enabled: source.scripts, ..Default::default() };
    let builder = TreeBuilder::new(Sink::new(document), options);
    let shallow = Shallow { builder, depth: source.depth, closed: RefCell::default() };
    let (tokenizer, input) = (Tokenizer::new(shallow, Default::default()), BufferQueue::default());
    input.push_back(text.into());
    loop {
        match tokenizer.feed(&input) {
            TokenizerResult::Done => break,
            TokenizerResult::Script(_) => {}
            TokenizerResult::EncodingIndicator(label) => {
                if let Some(declared) = charset::declared(label.as_bytes())
                    && tentative.take().is_some_and(|encoding| encoding != declared)
                {
                    return Err(declared);
                }
            }
        }
    }
    tokenizer.end();
    let sink = tokenizer.sink.builder.sink;
    let has_quirks = sink.has_quirks.get();
    Ok((sink.finish(), has_quirks))
}

/// Gives `None` if there is no element in it.
fn xml(document: &mut BaseDocument, text: &str) -> Option<NodeId> {
    let root = xml5ever::driver::parse_document(Sink::new(document), Default::default()).one(text);
    let tree = document.tree();
    tree[root].children.iter().any(|&child| tree[child].is_element()).then_some(root)
}

/// Immediately closes each element that opens at the depth limit. For most tags the parser searches
/// its stack of open elements, so without this its time grows with the square of the depth.
pub(crate) struct Shallow<'a> {
    pub(crate) builder: TreeBuilder<NodeId, Sink<'a>>,
    pub(crate) depth: usize,
    /// How many end tags of each name belong to elements that are closed already.
    pub(crate) closed: RefCell<HashMap<LocalName, usize>>,
}

impl TokenSink for Shallow<'_> {
    type Handle = NodeId;

    fn process_token(&self, token: Token, line: u64) -> TokenSinkResult<NodeId> {
        let Token::TagToken(Tag { kind, name, .. }) = &token else {
            return self.builder.process_token(token, line);
        };
        let (name, sink, mut closed) = (name.clone(), &self.builder.sink, self.closed.borrow_mut());
        if *kind == TagKind::EndTag {
            return match closed.get_mut(&name) {
                Some(count @ 1..) => {
                    *count -= 1;
                    TokenSinkResult::Continue
                }
                _ => self.builder.process_token(token, line),
            };
        }
        sink.newest.set(None);
        let result = self.builder.process_token(token, line);
        // Raw text has its own end, and `</br>` would be a second break.
        if matches!(result, TokenSinkResult::Continue)
            && name != local_name!("br")
            && sink.newest.get().is_some_and(|element| sink.is_deeper(element, self.depth - 1))
        {
            *closed.entry(name.clone()).or_default() += 1;
            let end = Tag {
                kind: TagKind::EndTag,
                name,
                self_closing: false,
                attrs: Vec::new(),
                had_duplicate_attributes: false,
            };
            return self.builder.process_token(Token::TagToken(end), line);
        }
        result
    }

    fn end(&self) {
        self.builder.end();
    }

    fn adjusted_current_node_present_but_not_in_html_namespace(&self) -> bool {
        self.builder.adjusted_current_node_present_but_not_in_html_namespace()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parsed(bytes: &[u8], content_type: &str, content: Content) -> String {
        let mut document = BaseDocument::new(Default::default());
        let content_type = &ContentType::parse(content_type);
        parse(&mut document, &Source { bytes, content_type, content, scripts: false, depth: 4 });
        document.find_body_node().map_or_else(String::new, |body| body.outer_html())
    }

    #[test]
    fn a_meta_counts_however_late_but_not_in_a_comment_or_against_the_header() {
        let late = [&b"<title>"[..], &[b' '; 2000], b"</title><meta charset=koi8-r>\xc1"].concat();
        assert_eq!(parsed(&late, "", Content::Html), "<body>а</body>");
        assert_eq!(parsed(&late, "text/html;charset=latin1", Content::Html), "<body>Á</body>");
        let hidden = b"<!--<meta charset=koi8-r>--><meta charset=bad>\
            <meta http-equiv=content-type content='text/html;charset=latin1'>\xc3\xa9";
        assert_eq!(parsed(hidden, "", Content::Html), "<body>Ã©</body>");
    }

    #[test]
    fn elements_past_the_limit_become_siblings_and_the_rest_keep_their_place() {
        let html = parsed(b"<div><div><div>a</div></div>b</div>c", "", Content::Html);
        assert_eq!(
            html.replace("<div />", "<div></div>"),
            "<body><div><div></div><div></div>ab</div>c</body>"
        );
    }

    #[test]
    fn text_is_never_read_as_markup() {
        assert!(
            parsed(b"</pre><b>&lt;", "", Content::Text).contains("&lt;/pre&gt;&lt;b&gt;&amp;lt;")
        );
    }
}
