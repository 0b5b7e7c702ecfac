//! Walkers, ranges, XPath, and nodes of text and attributes.

use crate::tab::{Tab, passes};

const TREE: &str =
    "<div id=r><a id=a>1<b id=b>2</b></a><!--3--><i id=i x-on=y>4<u id=u>5</u></i></div>";

#[test]
fn a_tree_walker_skips_a_node_or_rejects_its_subtree_in_every_direction() {
    passes(
        TREE,
        "const all = (walker, move) => { let ids = ''; while (walker[move]()) ids += walker.currentNode.id ?? walker.currentNode.data; return ids };
        const without = (node, verdict) => document.createTreeWalker(r, NodeFilter.SHOW_ELEMENT, it => it === node ? verdict : 1);
        same(all(document.createTreeWalker(r, NodeFilter.SHOW_TEXT | NodeFilter.SHOW_COMMENT), 'nextNode'), '12345');
        const [skips, rejects] = [without(a, NodeFilter.FILTER_SKIP), without(a, NodeFilter.FILTER_REJECT)];
        same([skips, rejects].map(it => [all(it, 'nextNode'), all(it, 'previousNode')]), [['biu', 'ibr'], ['iu', 'ir']]);
        same(['firstChild', 'nextSibling', 'previousSibling', 'parentNode', 'lastChild'].map(it => all(skips, it)), ['b', 'i', 'b', 'r', 'iu'])",
    );
}

#[test]
fn a_node_iterator_goes_on_after_its_node_is_removed() {
    passes(
        TREE,
        "const iterator = document.createNodeIterator(r, NodeFilter.SHOW_ELEMENT), seen = [];
        for (let node; node = iterator.nextNode();) { seen.push(node.id); if (node.id === 'a') node.replaceWith(...node.childNodes) }
        same([seen.join(''), iterator.previousNode().id, iterator.previousNode().id], ['rabiu', 'u', 'i'])",
    );
}

#[test]
fn a_range_copies_takes_and_surrounds_what_it_covers_in_part() {
    passes(
        "<div id=r><a>12<b>3</b></a>4<i>56</i></div>",
        "const range = new Range(), html = node => { const it = document.createElement('p'); it.append(node); return it.innerHTML };
        range.setStart(r.firstChild.firstChild, 1); range.setEnd(r.lastChild.firstChild, 1);
        same([`${range}`, range.commonAncestorContainer.id, html(range.extractContents())], ['2345', 'r', '<a>2<b>3</b></a>4<i>5</i>']);
        range.insertNode(range.createContextualFragment('abc<script>window.ran = 1<\\/script>'));
        same([ran, range.startOffset, range.endOffset], [1, 1, 3]); r.querySelector('script').remove();
        range.setStart(r.childNodes[1], 1); range.setEnd(r.childNodes[1], 2); range.surroundContents(document.createElement('u'));
        same(r.innerHTML, '<a>1</a>a<u>b</u>c<i>6</i>')",
    );
}

#[test]
fn xpath_finds_nodes_in_order_and_computes_values() {
    passes(
        TREE,
        r#"const ids = path => { const found = document.evaluate(path, r); let ids = ''; for (let it; it = found.iterateNext();) ids += it.id; return ids };
        same(['.//*', './/*[@*[starts-with(name(), "x-") or name() = "no"]]', '//u/ancestor::*[@id]', '*[last()]/u | a', '(.//*)[2]', '//*[text() > 4 and not(*)]/..']
            .map(ids), ['abiu', 'i', 'ri', 'au', 'b', 'i']);
        same([document.evaluate('count(*) + 1', r).numberValue, document.evaluate('i/@x-on', r, null, XPathResult.STRING_TYPE).stringValue], [3, 'y'])"#,
    );
    let tab = Tab::open(
        "<script>throws('SyntaxError', () => document.evaluate('following::a', document))</script>",
    );
    assert_eq!(tab.lines(), ["the page uses a rare part of XPath, which is not supported"]);
}

#[test]
fn text_splits_and_joins_and_attributes_are_nodes() {
    passes(
        "<p id=p class='a b'>abcd</p>",
        r"const copy = p.cloneNode(true);
        same([p.firstChild.splitText(1).data, p.childNodes.length, p.isEqualNode(copy)], ['bcd', 2, false]);
        same(Object.getOwnPropertyDescriptor(Node.prototype, 'nodeType').get.call(p), 1);
        p.normalize(); same(p.isEqualNode(copy), true);
        p.innerText = 'a\nb'; same(p.innerHTML, 'a<br>b');
        const { attributes } = p; attributes.class.value = 'c d';
        same([p.classList[1], attributes[1].nodeName, Array.from(attributes, it => it.value)], ['d', 'class', ['p', 'c d']]);
        same([attributes.removeNamedItem('class').value, attributes.length, `${p}`], ['c d', 1, '[object HTMLParagraphElement]'])",
    );
}
