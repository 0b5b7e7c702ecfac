//! A field is a `Message` or serde data.

#[derive(ipc_core::Protocol)]
enum Job {
    #[call]
    Open { file: std::fs::File },
    // twin: Open { file: ipc_core::capability::ReadFile },
}

fn main() {}
