//! A received call holds its `Reply` in a field of that name.

#[derive(ipc_core::Protocol)]
enum Job {
    #[call]
    Post { reply: String },
    // twin: Post { answer: String },
}

fn main() {}
