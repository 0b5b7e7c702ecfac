//! The broker's own events, about real processes.

use engine::Source;
use nix::sys::signal::Signal;

use crate::Log;
use crate::support::*;

#[test]
fn a_restart_and_a_crash_are_logged() {
    let log = Log::start();
    let mut browser = Browser::start();
    let tab = browser.open(Source::html(html("blue", "")));
    kill(&browser.engine, "gpu");
    log.expect(&["WARN engine", "restarted a service", r#"role="gpu""#, "SIGKILL"]);
    send_signal(browser.renderer(&tab).id.unwrap(), Signal::SIGKILL);
    log.expect(&["WARN engine", "a renderer crashed", &format!("tab={:?} ", tab.id()), "SIGKILL"]);
}

#[test]
fn a_service_that_hangs_is_logged() {
    let log = Log::start();
    let (engine, server) = (engine_with(|config| config.bounds.hang = BRIEFLY), Server::start());
    engine.fetch(get(&server.serve("/", Reply::ok("")))).unwrap();
    send_signal(process_id(&engine, "vault").unwrap(), Signal::SIGSTOP);
    log.expect(&["WARN engine", "killing a service that hangs", r#"role="vault""#]);
}

#[test]
fn the_bound_on_renderers_is_logged() {
    let log = Log::start();
    let engine = engine_with(|config| config.bounds.renderers = 1);
    let [_first, second] = [(); 2].map(|()| engine.open_tab(small()));
    log.expect(&["WARN engine", "bound on renderers", &format!("tab={:?}", second.id())]);
}
