//! Parses untrusted input in a sandboxed process.

use ipc_core::{Protocol, Role};

/// What the program may ask of the parser.
#[derive(Protocol)]
pub enum Parse {
    /// Splits `key=value` lines into pairs.
    #[call(reply = Result<Vec<(String, String)>, String>)]
    Settings(String),
}

struct Parser;

impl parse::server::Handler for Parser {
    fn settings(&mut self, text: String) -> Result<Vec<(String, String)>, String> {
        // A bug that lets the input read files. In the sandbox it gets nowhere.
        let text = match text.strip_prefix("include ") {
            Some(path) => std::fs::read_to_string(path).map_err(|error| error.to_string())?,
            None => text,
        };
        let pair = |line: &str| line.split_once('=').map(|(key, value)| (key.into(), value.into()));
        text.lines().map(|line| pair(line).ok_or(format!("no `=` in {line:?}"))).collect()
    }
}

static PARSER: Role<parse::Server> = Role::new("parser", |link| Ok(link.serve(Parser)?));

fn main() -> Result<(), Box<dyn std::error::Error>> {
    ipc_core::dispatch(&[&PARSER]);

    let (child, parser) = PARSER.spawn()?;
    println!("{:?}", parser.settings("theme=dark\nsize=12".into()).wait()?);

    if parser.settings("include Cargo.toml".into()).wait().is_err() {
        println!("the parser {}", child.wait());
    }
    Ok(())
}
