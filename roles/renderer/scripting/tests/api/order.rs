//! When scripts and timers run, and when a page has settled.

use contracts::{Framing, LoadError, Mode};

use crate::tab::{Tab, patient};

#[test]
fn a_page_with_nothing_to_run_gets_no_interpreter() {
    let start = |html| Tab::start(html, Framing::Live, patient());
    assert!(
        start("<p>text<script nomodule>1</script><script type=application/json>1</script>")
            .is_none()
    );
    let mut tab = start("<body onload='console.log(document.readyState)'>").unwrap();
    tab.wait(0);
    assert_eq!(tab.lines(), ["complete"]);
}

#[test]
fn scripts_run_in_document_order_whatever_order_they_arrive_in() {
    let mut tab = Tab::open(
        "<script>for (const type of ['DOMContentLoaded', 'load']) addEventListener(type, () => log(type))</script>
        <script src=deferred defer></script><script src=late async></script><script src=first></script>
        <script type=' Text/JavaScript'>log('inline', document.readyState)</script>
        <script src=second crossorigin></script><script src=early async></script>",
    );
    tab.is_loading = true;
    for name in ["deferred", "second", "early", "first", "late"] {
        let request = tab.serve(name, 200, format!("log('{name}')"));
        assert_eq!(request.mode == Mode::Cors, name == "second");
    }
    let order =
        ["early", "first", "inline loading", "second", "deferred", "DOMContentLoaded", "late"];
    assert_eq!(tab.lines(), order);
    assert!(!tab.scripts.has_settled());
    tab.is_loading = false;
    tab.wait(0);
    assert_eq!(tab.lines(), ["load"]);
    assert!(tab.scripts.has_settled());
}

#[test]
fn a_script_that_does_not_load_holds_nothing_up() {
    let mut tab = Tab::open(
        "<script src=a onerror='log(1)'></script><script src=b></script><script src='http://['></script>
        <script>log(2)</script>",
    );
    tab.serve("a", 404, "log('ran')");
    tab.answer("b", Err(LoadError::Blocked));
    let expected = [
        "a script failed: its source `http://[` is not a URL",
        "http://home.test/dir/a was not loaded: the server answered 404",
        "1",
        "http://home.test/dir/b was not loaded: blocked as an opaque response",
        "2",
    ];
    assert_eq!(tab.lines(), expected);
}

#[test]
fn inserted_scripts_run_once_they_are_in_the_document() {
    let mut tab = Tab::open(
        "<body><script>
        const make = properties => Object.assign(document.createElement('script'), properties);
        const inline = make({ text: 'log(1)' });
        log(0); document.body.append(inline); document.body.append(inline); log(2);
        document.body.append(make({ src: 'a', async: false, onload: () => log('loaded') }),
            make({ src: 'b', async: false }), make({ src: 'c' }));</script>",
    );
    for name in ["b", "c", "a"] {
        tab.serve(name, 200, format!("log('{name}')"));
    }
    assert_eq!(tab.lines(), ["0", "1", "2", "c", "a", "loaded", "b"]);
}

#[test]
fn what_a_script_writes_comes_right_after_it() {
    let mut tab = Tab::open(
        r"<p id=p><script>document.write('<b>', 'x</b><script src=a><\/script>')</script><i></i></p>
        <script>log(p.children[1].outerHTML)</script>",
    );
    tab.serve("a", 200, "log('a')");
    assert_eq!(tab.lines(), ["a", "<b>x</b>"]);
}

#[test]
fn timers_fire_in_order_after_microtasks() {
    let mut tab = Tab::open(
        "<script>setTimeout(log, 30, 'late'); setTimeout('log(1)'); setTimeout(() => log(2), -5);
        clearTimeout(setTimeout(log, 0, 'cleared')); requestAnimationFrame(() => log('frame'));
        Promise.resolve('micro').then(log);
        let count = 0; const id = setInterval(() => { log('tick'); if (++count == 2) clearInterval(id) }, 10);
        </script>",
    );
    tab.wait(29);
    assert_eq!(tab.lines(), ["micro", "1", "2", "tick", "frame", "tick"]);
    assert!(!tab.scripts.has_settled());
    tab.wait(1);
    assert_eq!(tab.lines(), ["late"]);
    assert!(tab.scripts.has_settled());
}

#[test]
fn endless_timers_do_not_keep_a_page_unsettled_and_go_on_only_if_it_is_live() {
    assert!(Tab::open("<script>setTimeout(log, 60000)</script>").scripts.has_settled());
    for framing in [Framing::Viewport, Framing::Live] {
        let html = "<script>setInterval(() => {}, 100); (function frame() { requestAnimationFrame(frame) })()</script>";
        let mut tab = Tab::start(html, framing, patient()).unwrap();
        tab.wait(1400);
        assert!(!tab.scripts.has_settled());
        tab.wait(100);
        assert!(tab.scripts.has_settled());
        assert_eq!(tab.scripts.next_due().is_some(), framing == Framing::Live);
    }
}

#[test]
fn a_slow_response_gets_its_timer_but_polling_ends() {
    let mut tab = Tab::open(
        "<script>(function poll() { fetch('a').then(() => setTimeout(poll, 50)) })()</script>",
    );
    let mut answers = 0;
    while !tab.scripts.has_settled() {
        tab.wait(1950);
        tab.serve("a", 200, "");
        tab.wait(50);
        answers += 1;
    }
    assert_eq!(answers, 3);
}
