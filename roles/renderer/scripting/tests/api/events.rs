//! Listeners, handlers and clicks.

use crate::tab::{Tab, passes};

#[test]
fn a_click_is_captured_and_then_bubbles_past_a_listener_that_throws() {
    let mut tab = Tab::open(
        "<p id=p onclick='log(this.id, event.clientX, id)'><b id=b>x</b></p><script>
        addEventListener('click', event => log('window', event.target.id));
        document.addEventListener('click', () => log('capture'), true);
        b.addEventListener('click', () => { throw 'oops' }, { once: true });
        b.addEventListener('click', { handleEvent: event => log(event.currentTarget.id) });
        </script>",
    );
    assert!(tab.click("b"));
    assert_eq!(tab.lines(), ["capture", "a script failed: oops", "b", "p 3 p", "window b"]);
    tab.click("b");
    assert_eq!(tab.lines(), ["capture", "b", "p 3 p", "window b"]);
}

#[test]
fn a_default_action_can_be_prevented() {
    let mut tab = Tab::open(
        "<a id=a href=x onclick='return false'></a><a id=b href=x></a><a id=c href=x></a>
        <form onsubmit='event.preventDefault()'><button></button></form><script>
        b.onclick = event => event.preventDefault();
        a.click(); c.click();</script>",
    );
    assert_eq!(["#a", "#b", "#c", "button"].map(|it| tab.click(it)), [false, false, true, false]);
    assert_eq!(tab.record.borrow().activated, [tab.find("#c")]);
}

#[test]
fn a_label_toggles_its_checkbox_and_radios_exclude_each_other() {
    passes(
        "<label id=l><input id=c type=checkbox></label>
        <input id=x type=radio name=r checked><input id=y type=radio name=r>",
        "const seen = [];
        c.onchange = () => seen.push(c.checked);
        l.click(); c.click(); same(seen, [true, false]);
        y.click(); same([x.checked, y.checked], [false, true]);
        x.onclick = () => false;
        x.click(); same([x.checked, y.checked], [false, true]);",
    );
}

#[test]
fn listeners_can_stop_an_event_and_be_removed() {
    passes(
        "<p id=p></p>",
        "let seen = '';
        const add = letter => () => seen += letter, removed = add('r');
        document.addEventListener('own', add('d'));
        p.addEventListener('own', removed); p.addEventListener('own', removed);
        p.addEventListener('own', event => event.detail && event.stopImmediatePropagation());
        p.addEventListener('own', add('p'));
        p.dispatchEvent(new CustomEvent('own', { bubbles: true }));
        p.removeEventListener('own', removed);
        p.dispatchEvent(new CustomEvent('own', { bubbles: true, detail: 1 }));
        p.dispatchEvent(new Event('own'));
        same(seen, 'rpdp');",
    );
}

#[test]
fn errors_and_rejections_are_reported_unless_the_page_handles_them() {
    let tab = Tab::open(
        "<script>\nmissing()</script><script>(</script><script>
        Promise.reject(1).catch(() => {});
        Promise.reject(2);
        queueMicrotask(() => { throw 3 });</script>
        <script>onerror = message => { log('saw', message); return true }; throw 4</script>",
    );
    let lines = tab.lines();
    let first =
        "a script failed: ReferenceError: missing is not defined, at <eval> (inline script:2)";
    assert_eq!(lines[0], first);
    assert!(lines[1].starts_with("a script failed: SyntaxError"), "{lines:?}");
    assert_eq!(
        lines[2..],
        ["a script failed: 3", "a script failed: unhandled rejection: 2", "saw 4"]
    );
}
