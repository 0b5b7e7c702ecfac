//! `XMLHttpRequest` and `history`.

use contracts::LoadError;

use crate::tab::Tab;

#[test]
fn a_request_goes_through_its_states_or_ends_in_one_failure() {
    let mut tab = Tab::open(
        "<script>function ask(name, setup) {
            const request = Object.assign(new XMLHttpRequest(), setup), events = [];
            request.onreadystatechange = () => events.push(request.readyState);
            for (const type of ['load', 'error', 'abort', 'timeout']) request[`on${type}`] = () => events.push(type);
            request.onloadend = () => log(events.join(), request.status, request.response, request.getResponseHeader('X-Name'));
            request.open('POST', name); request.setRequestHeader('X-A', 'b'); request.send('body');
            return request;
        }
        ask('aborted').abort(); ask('json', { responseType: 'json' }); ask('lost'); ask('slow', { timeout: 50 })</script>",
    );
    assert_eq!(tab.serve("json", 404, "[1]").headers["x-a"], "b");
    tab.answer("lost", Err(LoadError::Network));
    tab.wait(50);
    tab.serve("aborted", 200, "late");
    tab.serve("slow", 200, "late");
    let expected = [
        "1,4,abort 0  null",
        "1,2,3,4,load 404 [1] json",
        "http://home.test/dir/lost was not loaded: the load failed",
        "1,4,error 0  null",
        "1,4,timeout 0  null",
    ];
    assert_eq!(tab.lines(), expected);
}

#[test]
fn history_changes_the_url_within_the_origin_and_loads_nothing() {
    let mut tab = Tab::open(
        "<script>const state = { list: [new Map([[1, 2]])] };
        history.replaceState(state, ''); state.list.length = 0;
        history.pushState('next', '', '/app/x'); fetch('data');
        throws('SecurityError', () => history.pushState(0, '', 'http://other.test/'));
        throws('DataCloneError', () => history.pushState(log, ''));
        log(location.pathname, history.state, history.length);
        onpopstate = event => log(location.pathname, event.state.list[0].get(1));
        history.back()</script>",
    );
    tab.wait(1);
    assert_eq!(tab.lines(), ["/app/x next 2", "/dir/page 2"]);
    assert_eq!(tab.serve("data", 200, "").url.path(), "/app/data");

    let tab = Tab::open(
        "<script>history.pushState(0, '', '/x'); location.hash = 'a'; log(location.href)</script>",
    );
    assert_eq!(tab.lines(), ["http://home.test/x#a", "go to http://home.test/dir/page?q=1#a"]);
}
