//! Module scripts, import maps and `import()`.

use contracts::{Credentials, Destination, LoadError, Mode};

use crate::tab::{Tab, passes};

#[test]
fn modules_run_after_the_markup_in_order_and_each_once_even_in_a_cycle() {
    let mut tab = Tab::open(
        r#"<script type=importmap>{"imports": {"lib": "./b"}}</script>
        <script type=module src=a onload="log('loaded')" integrity=x></script>
        <script type=module>import { b } from 'lib'; log('inline', b, import.meta.url, document.currentScript)</script>
        <script nomodule>log('legacy')</script>
        <script>log('classic'); addEventListener('DOMContentLoaded', () => log('ready'))</script>"#,
    );
    let b = tab.serve("b", 200, "import './a'; export const b = 2; log('b')");
    assert_eq!(tab.lines(), ["classic"]);
    let a = tab.serve("a", 200, "import { b } from './b'; log('a', b, import.meta.resolve('lib'))");
    let inline = "inline 2 http://home.test/dir/page?q=1 null";
    assert_eq!(tab.lines(), ["b", "a 2 http://home.test/dir/b", "loaded", inline, "ready"]);
    assert_eq!((&*a.integrity, &*b.integrity), ("x", ""));
    let rules = (Mode::Cors, Credentials::SameOrigin, Destination::Module);
    assert_eq!((b.mode, b.credentials, b.destination), rules);
    assert!(tab.scripts.has_settled());
}

#[test]
fn a_dynamic_import_waits_for_its_imports_and_gives_the_same_module_again() {
    let mut tab = Tab::open(
        "<script type=module>const first = await import('./sub/a');
        log(first.default, first === await import('/dir/sub/a'))</script>
        <script>import('./gone').catch(error => log(error.name))</script>",
    );
    tab.serve("sub/a", 200, "export { default } from './b'");
    assert!(!tab.scripts.has_settled());
    tab.serve("sub/b", 200, "export default await 7");
    assert_eq!(tab.lines(), ["7 true"]);
    tab.answer("gone", Err(LoadError::Cors));
    let failure = "http://home.test/dir/gone was not loaded: blocked by CORS";
    assert_eq!(tab.lines(), [failure, "TypeError"]);
    assert!(tab.scripts.has_settled());
}

#[test]
fn a_module_that_cannot_run_says_why_and_holds_nothing_up() {
    for (source, reason) in [
        ("import 'react'", "`react` is not a URL, nor in the import map"),
        ("import {", "SyntaxError"),
        ("await 0; throw Error('late')", "Error: late"),
        ("</script><script type=importmap>{", "its import map is not valid"),
    ] {
        let html =
            format!("<script type=module>{source}</script><script type=module>log(1)</script>");
        let lines = Tab::open(&html).lines();
        assert!(lines.len() == 2 && lines[0].contains(reason) && lines[1] == "1", "{lines:?}");
    }
    let mut tab = Tab::open("<script type=module onerror=log(1)>import './a'; log('ran')</script>");
    tab.serve("a", 404, "");
    assert_eq!(
        tab.lines(),
        ["http://home.test/dir/a was not loaded: the server answered 404", "1"]
    );
}

#[test]
fn imports_without_end_meet_a_limit() {
    let tab = Tab::open(
        "<script>Promise.all(Array.from({ length: 300 }, (_, n) => import(`./${n}`)))
            .catch(error => log(error.message))</script>",
    );
    assert_eq!(tab.lines(), ["256 modules are already waiting"]);
    assert_eq!(tab.record.borrow().loads.len(), 256);
}

#[test]
fn a_page_cannot_import_the_prelude_however_its_code_is_compiled() {
    let ways = [
        "<script>CODE</script>",
        "<script type=module>CODE</script>",
        "<script>eval(`CODE`)</script>",
        "<script>Function(`CODE`)()</script>",
        "<script>setTimeout(`CODE`)</script>",
        "<script>setTimeout(eval, 0, `CODE //# sourceURL=<prelude>/base.js`)</script>",
        r#"<body onload="CODE">"#,
    ];
    let map = r#"<script type=importmap>{"imports": {"mapped": "<prelude>/native"}}</script>"#;
    for way in ways {
        for specifier in ["native", "<prelude>/native", "mapped", "./base.js"] {
            let code = format!("import('{specifier}').catch(error => log(error.name))");
            let mut tab = Tab::open(&format!("{map}{}", way.replace("CODE", &code)));
            tab.wait(10);
            if specifier == "./base.js" {
                tab.serve("base.js", 404, "");
            }
            assert_eq!(tab.lines().last().unwrap(), "TypeError", "{specifier} in {way}");
        }
    }
}

#[test]
fn a_replaced_builtin_cannot_load_a_module_of_the_prelude_inside_itself() {
    passes(
        "",
        "const { Map: Original } = window;
        Map = function () { throws('TypeError', () => MutationObserver); return new Original() };
        same(MutationObserver.name, 'MutationObserver')",
    );
}
