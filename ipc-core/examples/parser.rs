//! Sandboxes a parser with a bug: it takes whatever is not a number for a command to run.

#[ipc_core::sandboxed]
fn parse(text: &str) -> Option<i32> {
    text.parse().ok().or_else(|| std::process::Command::new(text).status().ok()?.code())
}

fn main() {
    for text in ["42", "whoami"] {
        match parse(text) {
            Ok(number) => println!("{number:?}"),
            Err(failure) => println!("{failure}"),
        }
    }
}
