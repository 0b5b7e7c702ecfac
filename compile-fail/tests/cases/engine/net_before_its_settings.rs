//! Net serves nobody until it has its settings.

use contracts::net_control::broker::{Idle, Serving};
use contracts::{Zone, fetching};

fn run(idle: Idle, net: Serving, zone: Zone, link: ipc_core::Unconnected<fetching::Server>) {
    let _ = idle.serve_fetches(zone, link);
    // twin: let _ = net.serve_fetches(zone, link);
}

fn main() {}
