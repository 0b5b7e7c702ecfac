//! Errors that come from an API that we lack, which are reported even if the page catches them.

use scripting::Download;

use crate::tab::{Tab, passes};

fn report(api: &str) -> String {
    format!("the page uses `{api}` in a script, which is not supported")
}

#[test]
fn a_caught_error_from_a_missing_api_is_reported_by_name() {
    for (code, api) in [
        ("new WebAssembly.Memory({ initial: 1 })", "WebAssembly"),
        ("new window.WebAssembly.Memory({ initial: 1 })", "WebAssembly"),
        ("new self.Worker('a.js')", "Worker"),
        ("new self.Worker", "Worker"),
        ("window.indexedDB.open('a')", "indexedDB"),
        ("body instanceof window.ReadableStream", "ReadableStream"),
        ("(class extends window.AudioContext {})", "AudioContext"),
        ("navigator.clipboard.writeText('a')", "clipboard"),
        ("body.getAnimations()", "getAnimations"),
        ("document.querySelector('body').getAnimations()", "getAnimations"),
        ("body.animate([{ opacity: Number(0) }],\n { duration: body.clientWidth })", "animate"),
        ("body.animate(null, String(1, 2))", "animate"),
        ("'é', body\n  .requestFullscreen()", "requestFullscreen"),
    ] {
        for kind in ["", "type=module"] {
            let script = format!("const {{ body }} = document;\ntry {{ {code} }} catch {{}}");
            let tab = Tab::open(&format!("<body><script {kind}>{script}</script>"));
            assert_eq!(tab.lines(), [report(api)], "{code}");
        }
    }
}

#[test]
fn a_feature_test_and_an_error_that_browsers_throw_too_are_not_reported() {
    passes(
        "",
        "typeof Worker; 'clipboard' in navigator; window.WebAssembly && 1; document.body.animate?.();
        const fails = action => { try { action(); log('it worked') } catch {} };
        fails(() => require('fs'));
        fails(() => process.env.A);
        fails(() => window.settings.user.name);
        fails(() => JSON.parse('{}').list.length);
        fails(() => document.body.apendChild(document));
        fails(() => document.body.animate || document.body.typo());
        fails(() => document.getElementById('none').animate());
        fails(() => { throw new TypeError('not a function') });
        Error.captureStackTrace(new Proxy({}, { get: () => log('it was read') }));",
    );
}

#[test]
fn the_api_that_an_opaque_script_misses_is_not_named() {
    for source in ["try { new Worker('') } catch {}", "later = () => { try { Worker } catch {} }"] {
        let mut tab =
            Tab::open("<script src=//other.test/a></script><script>window.later?.()</script>");
        tab.answer("a", Ok(Download::Opaque(source.into())));
        let what = "an API in the opaque script http://other.test/a";
        assert_eq!(tab.lines(), [format!("the page uses {what}, which is not supported")]);
    }
}
