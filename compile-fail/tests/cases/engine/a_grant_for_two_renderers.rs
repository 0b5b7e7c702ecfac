//! The right to ask for links goes to one renderer.

use contracts::{Document, granting, rendering};
use ipc_core::Unconnected;

type Blank = (rendering::Broker, Document);

fn run(first: Blank, second: Blank, grants: Unconnected<granting::Renderer>) {
    let _first = first.0.load(first.1, grants);
    let _second = second.0.load(second.1, grants);
    // twin:
}

fn main() {}
