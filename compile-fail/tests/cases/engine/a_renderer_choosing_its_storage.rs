//! A renderer asks for storage, and the broker says whose.

use contracts::{Identity, granting};

fn run(broker: granting::Renderer, identity: Identity) {
    let _ = broker.storage(identity);
    // twin: let _call = broker.storage();
}

fn main() {}
