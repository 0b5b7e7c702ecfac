//! A notice can be dropped, so it carries no capability.

#[derive(ipc_core::Protocol)]
enum Job {
    #[notice]
    Preview(ipc_core::capability::Tile),
    // twin: Preview(Vec<u8>),
}

fn main() {}
