//! Scripts that run away.

use std::time::Duration;

use scripting::Limits;

use crate::tab::{Tab, as_role, passes, patient};

fn hasty() -> Limits {
    Limits { turn: Duration::from_millis(250), ..patient() }
}

const STOPPED: &str = "a script failed: it was stopped after 250ms of processor time";

#[test]
fn an_endless_script_is_stopped_and_the_next_one_runs() {
    as_role(|| {
        for script in [
            "for (;;);",
            "for (;;) try { for (;;); } catch {} finally { continue }",
            "(async () => { for (;;) try { await 0, (() => { for (;;); })() } catch {} })()",
            "/(a+)+$/.test('a'.repeat(99) + 'b')",
            "for (;;) new Promise(resolve => { resolve(); for (;;); })",
            "const it = { [Symbol.iterator]: () => it, next: () => ({}), return() { for (;;); } };
            for (;;) try { for (const _ of it) throw 0 } catch {}",
            "addEventListener('x', () => { for (;;); }); for (;;) dispatchEvent(new Event('x'))",
            "throw { toString() { for (;;); } }",
            "onunhandledrejection = () => (Promise.reject(), false); Promise.reject()",
        ] {
            let html = format!("<script>{script}</script><script>log('next')</script>");
            assert_eq!(Tab::limited(&html, hasty()).lines(), [STOPPED, "next"], "{script}");
        }
    });
}

#[test]
fn endless_microtasks_end_a_pages_scripts() {
    let html = "<script>(function again() { Promise.resolve().then(again); queueMicrotask(again) })()</script>";
    let last = format!("{STOPPED}, and the page runs no more scripts");
    assert_eq!(Tab::limited(html, hasty()).lines(), [last]);
}

#[test]
fn a_page_that_keeps_running_out_of_time_loses_its_scripts() {
    let mut tab = Tab::limited("<script>setInterval(() => { for (;;); })</script>", hasty());
    tab.wait(100);
    let last = format!("{STOPPED}, and the page runs no more scripts");
    assert_eq!(tab.lines(), [STOPPED, STOPPED, &last]);
    assert!(tab.scripts.has_settled() && tab.click("body"));
}

#[test]
fn endless_recursion_is_an_error() {
    as_role(|| {
        passes(
            "<p id=p></p>",
            "throws('RangeError', function again() { again() });
            throws('RangeError', () => JSON.parse('['.repeat(1e6)));
            throws('RangeError', function again() { p.id = { toString: again } });
            throws('SyntaxError', () => p.matches(':is('.repeat(900) + '<') || p.matches('<'));",
        );
    });
}

#[test]
fn blitz_has_stack_enough_for_the_deepest_tree_under_the_deepest_script() {
    as_role(|| {
        passes(
            "<div id=d></div>",
            "let leaf = d;
            throws('HierarchyRequestError', () => { for (;;) leaf = leaf.appendChild(document.createElement('div')) });
            leaf.parentNode.innerHTML = '<div>'.repeat(2000);
            (function dive() { try { dive() } catch { d.offsetHeight; d.cloneNode(true); d.innerHTML } })();
            const template = document.createElement('template');
            template.content.append(template);
            throws('HierarchyRequestError', () => template.innerHTML);
            throws('HierarchyRequestError', () => template.cloneNode(true));",
        );
    });
}

#[test]
fn a_script_that_fills_its_heap_is_stopped() {
    for script in [
        "const all = []; for (;;) all.push({})",
        "let head; for (;;) head = { head }",
        "const all = []; for (;;) all.push(new Uint8Array(1e5))",
        "(async () => { const all = []; for (;;) all.push(new Uint8Array(await 1e5)) })()",
        "new ArrayBuffer(1e9)",
    ] {
        let limits = Limits { heap: 4 << 20, ..patient() };
        let tab = Tab::limited(&format!("<script>{script}</script>"), limits);
        let lines = tab.lines();
        assert!(lines.last().is_some_and(|line| line.contains("memory")), "{script}: {lines:?}");
        assert!(tab.scripts.has_settled());
    }
}

#[test]
fn a_script_that_fills_the_document_is_stopped() {
    for step in [
        "p.append(document.createElement('b'))",
        "p.firstChild.data += 'x'.repeat(1e4)",
        "p.title += 'x'.repeat(1e4)",
        "p.innerHTML += p.innerHTML",
        "p.append(p.cloneNode(true))",
        "p.innerHTML = '<div>' + Array.from(Array(99), (_, i) => `<b id=${i}>`).join('') + '</div><div>x'.repeat(999)",
    ] {
        let html = format!("<p id=p>x</p><script>for (;;) try {{ {step} }} catch {{}}</script>");
        let tab = Tab::limited(&html, Limits { dom: 1 << 20, ..patient() });
        let reason = "it used up its 1 MiB for nodes and text, and the page runs no more scripts";
        assert_eq!(tab.lines(), [format!("a script failed: {reason}")], "{step}");
        assert!(tab.document.borrow().tree().len() < 5000);
    }
}

#[test]
fn what_is_replaced_is_not_held_against_a_page() {
    let html = "<p id=p></p><script>for (let i = 0; i < 999; i++) {
        p.innerHTML = `<b>${i}</b>`; p.textContent = p.title = 'x'.repeat(200) }</script>";
    let tab = Tab::limited(html, Limits { dom: 1 << 20, ..patient() });
    assert_eq!(tab.lines(), [""; 0]);
    assert!(tab.document.borrow().tree().len() < 500);
}

#[test]
fn floods_of_messages_windows_and_requests_are_cut_short() {
    let tab = Tab::open(
        "<script>for (let i = 0; i < 1100; i++) { log(i); open('a'); fetch('a').catch(() => {}) }</script>",
    );
    assert_eq!((tab.lines().len(), tab.record.borrow().loads.len()), (1001 + 17, 256));
}

#[test]
fn a_window_past_the_limit_is_reported() {
    let lines = Tab::open("<script>for (let i = 0; i < 18; i++) open('a')</script>").lines();
    let report = "the page uses more than 16 calls of `window.open`, which is not supported";
    assert_eq!(lines[15..], ["open http://home.test/dir/a", report]);
}

#[test]
fn a_default_action_past_the_limit_is_reported_and_a_click_without_one_does_not_count() {
    let clicks = |element: &str| {
        let script = "for (let i = 0; i < 65; i++) e.click(); f.submit()";
        let tab = Tab::open(&format!("{element}<form id=f></form><script>{script}</script>"));
        (tab.lines(), tab.record.borrow().activated.len())
    };
    assert_eq!(clicks("<p id=e></p>"), (vec![], 1));
    assert_eq!(clicks("<button id=e></button>"), (vec![], 1));
    let report = "the page uses more than 64 clicks or submissions at once, which is not supported";
    assert_eq!(clicks("<details><summary id=e></summary></details>"), (vec![report.into()], 64));
}

#[test]
fn no_more_of_an_unsupported_feature_is_remembered_than_is_reported() {
    let tab = Tab::open(
        "<script>for (const end of 'ab') new Intl.Locale('en', { firstDayOfWeek: 'x'.repeat(1e4) + end })</script>",
    );
    assert_eq!(tab.lines().len(), 1);
}

#[test]
fn a_query_that_is_too_large_is_refused_and_not_cut_short() {
    passes(
        "",
        "same(new URLSearchParams('a&'.repeat(65536)).size, 65536);
        throws('RangeError', () => new URLSearchParams('a&'.repeat(65537)));
        const query = new URLSearchParams(Array(17).fill(['a', 'x'.repeat(1 << 20)]));
        throws('RangeError', () => `${query}`)",
    );
}

#[test]
fn an_error_is_reported_after_a_flood_of_messages_and_those_that_were_cut_are_counted() {
    let lines =
        Tab::open("<script>for (let i = 0; i < 1100; i++) log(i); throw 'last'</script>").lines();
    let [.., error, count] = &lines[..] else { panic!("{lines:?}") };
    assert!(error.contains("last"), "{error}");
    assert_eq!(count, "100 more reports were left out");
}
