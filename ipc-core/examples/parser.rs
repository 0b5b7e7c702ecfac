//! Sandboxes a parser with a bug: it takes whatever is not a number for the name of a file.
use ipc_core::{Function, Role};

static PARSER: Role<Function<String, Option<u32>>> = Role::function("parser", parse);

fn parse(text: String) -> Option<u32> {
    text.parse().ok().or_else(|| std::fs::read_to_string(text).ok()?.parse().ok())
}

fn main() {
    ipc_core::dispatch(&[&PARSER]);
    let timeout = std::time::Duration::from_secs(10);
    println!("{:?}", PARSER.call("42".into(), timeout));
    println!("{}", PARSER.call("Cargo.toml".into(), timeout).unwrap_err());
}
