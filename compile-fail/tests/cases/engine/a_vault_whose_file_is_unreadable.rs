//! A vault that refused its file is never given to net.

use contracts::cookie_jar;
use contracts::vault_control::broker::OpenOutcome;

fn run(outcome: OpenOutcome, net: ipc_core::Unconnected<cookie_jar::Vault>) {
    match outcome {
        OpenOutcome::Opened(_) => {}
        OpenOutcome::Unreadable(_, vault) => drop(vault.bind_net(net)),
        // twin: OpenOutcome::Unreadable(..) => drop(net),
    }
}

fn main() {}
