//! No request of a renderer's has a place for whose it is.

use contracts::{Origin, Subrequest};

fn run(mut request: Subrequest, origin: Origin) {
    request.origin = origin;
    // twin: request.url = origin.at("/").into();
}

fn main() {}
