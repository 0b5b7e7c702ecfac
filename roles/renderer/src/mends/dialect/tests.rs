use style::context::QuirksMode;

fn restated(css: &str) -> String {
    // Blitz turns on some of Stylo's properties when it makes a document.
    blitz_dom::BaseDocument::new(Default::default());
    super::sheet(css, QuirksMode::NoQuirks).replace("--bulkhead-", "~")
}

#[test]
fn what_stylo_reads_or_is_right_to_drop_stays() {
    for css in [
        "a:hover, b::before { color: red !important; --x: { a: b }; &:not(.c) { top: 0 } }",
        "a { *zoom: 1; _height: 1px; mso-hide: all; -moz-foo: bar; display: -ms-flexbox }",
        r"a { width: 100; padding: none; top: calc(1px - 0); color: #ggg; top: 1px\9; filter: alpha(opacity=50); float: up !ie }",
        "a { background: linear-gradient(top, #000, #fff) }",
        "a::-moz-focus-inner { border: 0 } @-moz-document url-prefix() { a { new: 1 } }",
        "@font-face { src: url(a); size-adjust: 9% } @import 'a'; @layer a, b; @tailwind base;",
        "@media (min-width: 1px) and (not (hover)), (-ms-high-contrast: none), (1px < width) {}",
    ] {
        assert_eq!(restated(css), css);
    }
}

#[test]
fn the_rest_becomes_an_equivalent_or_a_marker() {
    for (css, expected) in [
        ("a{New:1;top:0}", "a{~new:1;top:0}"),
        ("a{-webkit-new: a b ! important}", "a{~new:a b!important}"),
        ("a{display:new}", "a{~display:new}"),
        ("a{position:-webkit-sticky}", "a{position:sticky}"),
        ("a{-webkit-columns:2}", "a{columns:2}"),
        ("a{b:hover{new:1}}", "a{b:hover{~new:1}}"),
        ("@layer{@supports (a:b){a{new:1}}}", "@layer{@supports (a:b){a{~new:1}}}"),
        (
            "@container (a){a{top:0;--b:c}}",
            r#"@media all{a{~rule:"@container";~rule:"@container"}}"#,
        ),
        (
            "@supports ((-webkit-line-clamp:2) or (a:b)) and (not (background-clip: text)){}",
            "@supports ((top:0) or (a:b)) and (not (top:0)){}",
        ),
        ("a{@media (new){top:0}}", r#"a{@media all{~rule:"@media (new)"}}"#),
        ("@media (prefers-contrast),(forced-colors:none){}", "@media (width < 0),(width >= 0){}"),
        ("a,b::-webkit-scrollbar{}", "a,b.~never{}"),
        ("a,b::first-line{}", r#"b:is(*){~rule:"::first-line"}a,b.~never{}"#),
        ("a:not(:new(1)){}", r#"a:not(:not(*)){~rule:":new(1)"}a:not(.~never){}"#),
    ] {
        assert_eq!(restated(css), expected);
    }
}

#[test]
fn no_text_makes_it_panic() {
    const PARTS: &str = "a new : :: ; , { } ( ) [ ] @media @new :not( :lang( ! important \" \\ é /* */ \
        (update -webkit- url( top";
    let parts = Vec::from_iter(PARTS.split(' ').chain([" "]));
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..20_000 {
        let css = String::from_iter((0..16).map(|_| parts[random.usize(..parts.len())]));
        super::sheet(&css, QuirksMode::NoQuirks);
    }
    let deep = ["a{", ":not(", "@media{", "a{new:f("].map(|it| it.repeat(100_000));
    assert!(deep.iter().all(|css| restated(css).len() < 2 * css.len()));
}
