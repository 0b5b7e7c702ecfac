//! Net opens no file, so its answer to a fetch has no place for one.

use contracts::NetBody;
use ipc_core::capability::{ReadFile, ring};

fn run(file: ReadFile, stream: ring::ReadEnd) -> NetBody {
    NetBody::File(file)
    // twin: NetBody::Stream(stream)
}

fn main() {}
