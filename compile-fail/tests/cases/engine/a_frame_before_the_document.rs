//! A renderer has no frame to tell of until the broker has given it a document.

use contracts::{PageState, rendering};

fn run(blank: rendering::Renderer, showing: rendering::renderer::Showing, page: PageState) {
    let _ = blank.painted(page);
    // twin: let _ = showing.painted(page);
}

fn main() {}
