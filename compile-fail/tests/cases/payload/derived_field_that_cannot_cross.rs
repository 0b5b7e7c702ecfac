//! Every field of a derived `Message` can cross.

#[derive(ipc_core::Message)]
struct Upload {
    name: String,
    file: std::process::Child,
    // twin: file: ipc_core::capability::ReadFile,
}

fn main() {}
