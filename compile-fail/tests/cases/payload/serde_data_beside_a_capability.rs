//! A container is all serde data or all `Message`s.

use ipc_core::capability::Tile;

#[derive(serde::Serialize, serde::Deserialize)]
struct Refusal;

#[derive(ipc_core::Protocol)]
enum Job {
    #[call(reply = Result<Tile, Refusal>)]
    // twin: #[call(reply = Result<Tile, String>)]
    Paint,
}

fn main() {}
