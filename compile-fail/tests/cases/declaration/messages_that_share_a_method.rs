//! Two messages cannot have one name in snake case.

#[derive(ipc_core::Protocol)]
enum Job {
    #[call]
    GetUrl,
    #[call]
    GetURL,
    // twin: GetUri,
}

fn main() {}
