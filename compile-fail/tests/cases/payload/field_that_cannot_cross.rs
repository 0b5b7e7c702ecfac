//! A field is a `Message` or serde data.

#[derive(ipc_core::Protocol)]
enum Job {
    #[call]
    Open { file: std::process::Child },
    // twin: Open { file: ipc_core::capability::ReadFile },
}

fn main() {}
