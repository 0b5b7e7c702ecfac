//! Storage serves no renderer until it has said that its file is open.

use contracts::storage_control::broker;
use contracts::{Quotas, Zone};

fn run(idle: broker::Idle, zone: Zone) -> ipc_core::Result<()> {
    let storage = idle.open(None, Quotas::default())?;
    storage.close_zone(zone)?;
    // twin: if let broker::OpenOutcome::Opened(storage) = storage.wait()? { storage.close_zone(zone)?; }
    Ok(())
}

fn main() {}
