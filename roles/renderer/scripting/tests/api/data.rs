//! Encodings, blobs, random numbers, signals and messages.

use crate::tab::{Tab, passes};

/// What a script logs within a few turns.
fn logged(script: &str) -> Vec<String> {
    let mut tab = Tab::open(&format!("<script type=module>{script}</script>"));
    tab.wait(20);
    tab.lines()
}

#[test]
fn text_is_decoded_from_any_encoding_and_across_parts() {
    passes(
        "",
        r"const bytes = new TextEncoder().encode('\uFEFFé'), decoder = new TextDecoder(), of = Uint8Array.of.bind(Uint8Array);
        same([decoder.decode(bytes.subarray(0, 4), { stream: true }), decoder.decode(bytes.subarray(4))], ['', 'é']);
        same([decoder.decode(bytes.buffer), decoder.decode(of(255, 0)), new TextDecoder('sjis').decode(of(0x82, 0xa0))], ['é', '\uFFFD\0', 'あ']);
        same(new TextEncoder().encodeInto('aé', new Uint8Array(2)), { read: 1, written: 1 });
        throws('TypeError', () => new TextDecoder('utf-8', { fatal: true }).decode(of(255)));
        throws('RangeError', () => new TextDecoder('none'))",
    );
}

#[test]
fn a_blob_is_joined_sliced_and_read() {
    let script = "const file = new File(['é', Uint8Array.of(33), new Blob(['x'])], 'n', { type: 'A/b' });
        log(file.size, await file.slice(0, -1).text(), URL.createObjectURL(file));
        log((await new Response(file).blob()).type, await Response.json([1]).clone().text());
        const reader = new FileReader(); reader.onload = () => log(reader.result); reader.readAsText(file)";
    assert_eq!(logged(script), ["4 é! data:a/b;base64,w6kheA==", "a/b [1]", "é!x"]);
}

#[test]
fn random_values_differ_and_are_bounded() {
    passes(
        "",
        r"same(new Set(crypto.getRandomValues(new BigUint64Array(4))).size, 4);
        same(/^[\da-f]{8}-[\da-f]{4}-4[\da-f]{3}-[89ab][\da-f]{3}-[\da-f]{12}$/.test(crypto.randomUUID()), true);
        throws('QuotaExceededError', () => crypto.getRandomValues(new Uint8Array(65537)));
        throws('TypeMismatchError', () => crypto.getRandomValues(new Float32Array(1)))",
    );
}

#[test]
fn a_signal_ends_a_fetch_and_a_listener() {
    let script =
        "const signal = AbortSignal.any([new AbortController().signal, AbortSignal.timeout(5)]);
        addEventListener('keyup', event => log(event.key), { signal });
        dispatchEvent(new KeyboardEvent('keyup', { key: 'a' }));
        await fetch('a', { signal }).catch(error => log(error.name));
        dispatchEvent(new KeyboardEvent('keyup', { key: 'b' }))";
    assert_eq!(logged(script), ["a", "TimeoutError"]);
}

#[test]
fn a_message_is_a_copy_that_arrives_later_and_only_where_it_is_meant_to() {
    let script = "const { port1, port2 } = new MessageChannel(), data = [1];
        port1.postMessage(data); data.push(2);
        onmessage = port2.onmessage = event => log(event.data, event.origin);
        postMessage('other', 'http://other.test'); postMessage('own', '*'); log('sent')";
    assert_eq!(logged(script), ["sent", "[1] ", "own http://home.test"]);
}

#[test]
fn performance_measures_between_marks() {
    passes(
        "",
        "performance.mark('a', { startTime: 2 }); performance.mark('b', { startTime: 5 });
        same([performance.measure('m', 'a', 'b').duration, performance.measure('n', { start: 1, end: 'b' }).duration], [3, 4]);
        performance.clearMarks('a'); same(performance.getEntries().map(it => it.name), ['b', 'm', 'n'])",
    );
}
