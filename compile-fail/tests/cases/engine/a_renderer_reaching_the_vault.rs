//! The cookie link that a renderer gets is net's narrow one, and not the vault's.

use contracts::{WebUrl, Zone, granting};

fn run(broker: granting::Renderer, zone: Zone, url: WebUrl) -> ipc_core::Result<Vec<u8>> {
    let cookies = broker.cookies().wait()?.open()?;
    cookies.attach(zone, url, contracts::Relation::SameSite).wait()
    // twin: cookies.read("/".to_owned()).wait()
}

fn main() {}
