//! Text that is not in the markup: counters, markers, quotation marks and the labels of controls.

use blitz_dom::node::{ListItemLayoutPosition, Marker};
use blitz_dom::{BaseDocument, Node};

use super::{lay_out, open};

/// Each outside marker and each paragraph, with `|` between them.
fn text(document: &BaseDocument) -> String {
    fn collect(node: &Node, parts: &mut Vec<String>) {
        let Some(element) = node.element_data() else { return };
        if let Some(item) = &element.list_item_data
            && let (Marker::String(marker), ListItemLayoutPosition::Outside(_)) =
                (&item.marker, &item.position)
        {
            parts.push(marker.trim().into());
        }
        let lines = element.inline_layout_data.iter().filter(|_| node.flags.is_inline_root());
        parts.extend(lines.map(|it| it.text.replace('\u{200b}', "").trim().into()));
        for &child in node.layout_children.borrow().iter().flatten() {
            collect(node.with(child), parts);
        }
    }
    let mut parts = Vec::new();
    collect(document.root_element(), &mut parts);
    parts.retain(|part| !part.is_empty());
    parts.join("|")
}

#[test]
fn generated_text_is_as_in_chromium_and_not_in_blitz_alone() {
    const COUNT: &str =
        "<style>ul{counter-reset:a}li::before{counter-increment:a;content:counters(a,'.')}</style>";
    for (html, expected) in [
        ("<ol><li><li value=7><li hidden><li style=list-style:none><li></ol>", "1.|7.|9."),
        ("<ol reversed><li><li><ol><li></ol><li></ol>", "3.|2.|1.|1."),
        ("<ol type=I><li><details><summary>a</summary></details><li></ol>", "I.|▸ a|II."),
        ("<ol reversed start=0><li><li></ol>", "0.|-1."),
        ("<ol start=1994 style=list-style:upper-roman><li><li value=4000></ol>", "MCMXCIV.|4000."),
        ("<ol start=26 style=list-style:lower-latin><li><li><li value=0></ol>", "z.|aa.|0."),
        (
            "<ol start=2147483647 style=list-style:decimal-leading-zero><li><li value=3>",
            "2147483647.|03.",
        ),
        ("<ol style=list-style-position:inside><li><div>a</div></ol>", "1.|a"),
        ("COUNT<ul><li><ul><li><li></ul><li></ul><ul><li></ul>", "1|1.1|1.2|2|1"),
        ("COUNT<ul><li></li><ul><li></ul><li></ul>", "1|1.1|2"),
        (
            "<style>h1{counter-reset:a 4}h2::after{counter-increment:a 2;content:'x' counter(a)}</style>\
            <h1></h1><h2></h2><h2></h2><h1></h1><h2></h2>",
            "x6|x8|x6",
        ),
        ("<q>a<q>b</q></q><q style='quotes:\"<\" \">\"'>c</q>", "“a‘b’”<c>"),
        ("<style>i::before{content:'b'}</style><a>a<i></i></a>", "ab"),
        ("<details><summary style=display:block>a</summary>b</details>", "a"),
        ("<select style=width:99px><option>a<option selected label=b>c</select>", "b"),
        ("<select style=width:99px><optgroup><option disabled>a<option> b  c </select>", "b c"),
        ("<input type=submit>", "Submit"),
        (
            "a<bdi>א</bdi><bdo dir=rtl>b</bdo>",
            "a\u{2067}א\u{2069}\u{2068}\u{202e}b\u{202c}\u{2069}",
        ),
    ] {
        let html = html.replace("COUNT", COUNT);
        let mut document = open(&html, true);
        assert_eq!(text(&document), expected, "{html}");
        let nodes = document.tree().len();
        lay_out(&mut document, 0.0);
        assert_eq!((&*text(&document), document.tree().len()), (expected, nodes), "again: {html}");
        assert_ne!(text(&open(&html, false)), expected, "Blitz needs no mend for {html}");
    }
}

#[test]
fn numbers_follow_a_change_before_them() {
    let html = "<style>li{counter-increment:a}i::after{content:counter(a)}</style>\
        <ol><li><li><b><i></i></b></ol>";
    let mut document = open(html, true);
    assert_eq!(text(&document), "1.|2.|2");
    let first = document.query_selector("li").unwrap().unwrap();
    document.set_style_property(first, "display", "none");
    lay_out(&mut document, 0.0);
    assert_eq!(text(&document), "1.|1");
}

#[test]
fn an_image_in_content_is_found_with_no_layout() {
    let mut document = super::open("<style>[id]::after{content:url(http://a/i)}</style><p>", true);
    let paragraph = document.query_selector("p").unwrap().unwrap();
    let name = blitz_dom::QualName::new(None, blitz_dom::ns!(), blitz_dom::local_name!("id"));
    document.mutate().set_attribute(paragraph, name, "a");
    document.resolve_stylist(0.0);
    assert!(crate::mends::generate_early(&mut document));
    let sources = crate::mends::generated_images(&mut document).into_iter().map(|(_, url)| url);
    assert_eq!(Vec::from_iter(sources), [Some("http://a/i".parse().unwrap())]);
}
