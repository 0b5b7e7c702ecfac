//! A renderer that has failed paints nothing.

use contracts::PageState;
use contracts::rendering::renderer::Showing;

fn run(showing: Showing, page: PageState) -> ipc_core::Result<()> {
    showing.failed(contracts::Refusal::Document("no document".into()))?;
    showing.painted(page)
    // twin: Ok(())
}

fn main() {}
