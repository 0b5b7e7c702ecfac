//! Style sheets, their rules and their order.

use scripting::Limits;

use crate::tab::{Tab, passes, patient};

/// Runs `script` where `z()` is the `z-index` of a `<p>`.
#[track_caller]
fn styles(markup: &str, script: &str) {
    let z = "const z = () => getComputedStyle(document.querySelector('p')).zIndex;";
    passes(&format!("{markup}<p>"), &format!("{z}\n{script}"));
}

#[test]
fn rules_are_read_inserted_and_deleted_and_keep_their_objects() {
    styles(
        "<style id=s>p{z-index:1} @media (min-width:1px){a{color:red}}</style>",
        "const { sheet } = s, rules = sheet.cssRules, [first, media] = rules;
        same([document.styleSheets[0] === sheet, sheet.ownerNode === s, rules.length], [true, true, 2]);
        same([first.cssText, media.conditionText, media.type], ['p { z-index: 1; }', '(min-width: 1px)', CSSRule.MEDIA_RULE]);
        same([sheet.insertRule('p{z-index:2}'), z(), rules[1] === first], [0, '1', true]);
        media.insertRule('p{z-index:3}', 1);
        same([z(), media.cssRules[1].parentStyleSheet === sheet], ['3', true]);
        sheet.deleteRule(2);
        first.style.zIndex = 4; same([z(), first.style[0], first.style.length], ['4', 'z-index', 1]);
        first.selectorText = 'a'; same([z(), first.selectorText], ['2', 'a']);
        sheet.disabled = true; same(z(), 'auto');
        throws('SyntaxError', () => sheet.insertRule('p'));
        throws('IndexSizeError', () => sheet.insertRule('p{}', 9));
        s.textContent = '@keyframes k{}'; s.sheet.cssRules[0].appendRule('to{top:0}');
        same([rules.length, rules[0].name, rules[0].cssRules[0].keyText], [1, 'k', '100%']);
        same(document.createElement('style').sheet, null)",
    );
}

#[test]
fn a_constructed_sheet_applies_last_and_only_while_it_is_adopted() {
    styles(
        "",
        "const [a, b] = [2, 3].map(n => { const it = new CSSStyleSheet(); it.replaceSync(`@import ''; p{z-index:${n}}`); return it });
        document.body.insertAdjacentHTML('beforeend', '<style id=s>p{z-index:1}</style>');
        same([z(), a.cssRules.length, document.styleSheets.length], ['1', 1, 1]);
        document.adoptedStyleSheets = [b, a]; same(z(), '2');
        a.insertRule('p{z-index:4}', 1); same(z(), '4');
        a.replaceSync('p{z-index:5}'); same(z(), '5');
        a.disabled = true; same(z(), '3');
        document.adoptedStyleSheets = []; same(z(), '1');
        document.adoptedStyleSheets.push(b); same(z(), '3');
        throws('NotAllowedError', () => document.adoptedStyleSheets.push(document.styleSheets[0]))",
    );
}

#[test]
fn sheets_cascade_in_the_order_of_their_elements() {
    styles(
        "<style id=s>p{z-index:1}</style><div id=junk></div>",
        "junk.innerHTML = '<b></b>'.repeat(9); junk.innerHTML = ''; z();
        const added = Object.assign(document.createElement('style'), { textContent: 'p{z-index:2}' });
        const first = s; first.before(added); same(z(), '1');
        first.sheet.cssRules[0].style.zIndex = 3; same(z(), '3');
        first.after(added); same(z(), '2');
        added.after(first); same(z(), '1');
        first.remove(); same(z(), '2')",
    );
}

#[test]
fn an_inserted_import_is_reported_and_never_reaches_blitz() {
    let tab = Tab::open(
        r"<style id=s></style><script>throws('NotSupportedError', () => s.sheet.insertRule(`/**/ @\\69mport '//['`))</script>",
    );
    assert_eq!(
        tab.lines(),
        ["the page uses an @import that a script inserts, which is not supported"]
    );
}

#[test]
fn rules_count_against_the_budget_until_they_are_deleted_and_nest_only_so_deep() {
    let tab = Tab::limited(
        "<style id=s></style><script>const { sheet } = s, rule = `p{content:'${'x'.repeat(999)}'}`;
        for (let n = 0; n < 300; n++) { sheet.insertRule(rule); sheet.cssRules[0].style.top = 0; sheet.deleteRule(0) }
        throws('RangeError', () => { for (let list = sheet;; list = list.cssRules[0]) list.insertRule('@media all{}') });
        log('room'); for (;;) sheet.insertRule(rule)</script>",
        Limits { dom: 1 << 20, ..patient() },
    );
    let lines = tab.lines();
    assert!(lines[0] == "room" && lines[1].contains("1 MiB for nodes and text"), "{lines:?}");
}

#[test]
fn css_tests_and_escapes_and_a_style_lists_its_properties() {
    passes(
        "<p id=p style='top:0!important'>",
        r"same([CSS.supports('display', 'grid'), CSS.supports('(color: red)'), CSS.supports('color', '1px')], [true, true, false]);
        same(['1a', '-1', '-', 'a.b c', '\0\n', 'é_-'].map(CSS.escape), ['\\31 a', '-\\31 ', '\\-', 'a\\.b\\ c', '\uFFFD\\a ', 'é_-']);
        p.style.setProperty('--a', 1);
        same([[...p.style], p.style.getPropertyPriority('top'), 'color' in p.style, 'colour' in p.style], [['top', '--a'], 'important', true, false]);
        same([...getComputedStyle(p)].includes('color'), true)",
    );
}

#[test]
fn a_custom_property_is_read_from_a_style_a_rule_and_a_computed_style() {
    passes(
        "<style id=s>:root{--brandColor:red}</style><p id=p>",
        "p.style.setProperty('--own', '1px');
        const read = style => ['--brandColor', '--own'].map(name => style.getPropertyValue(name));
        same([p.style, s.sheet.cssRules[0].style, getComputedStyle(p)].map(read), [['', '1px'], ['red', ''], ['red', '1px']]);
        same(p.style.removeProperty('--own'), '1px')",
    );
}

#[test]
fn client_rectangles_follow_transforms_and_offsets_do_not() {
    passes(
        "<div style='position:absolute;left:0;top:0;translate:5px 7px'><p id=p style='margin:0;width:10px;height:10px;scale:3'>",
        "const { x, y, width } = p.getBoundingClientRect();
        same([x, y, width, p.getClientRects()[0].width, p.offsetWidth, p.offsetLeft], [-5, -3, 30, 30, 10, 0])",
    );
}
