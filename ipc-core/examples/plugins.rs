//! A host that grants a plugin capabilities, and takes one back.
//!
//! A descriptor cannot be recalled. So what must be revocable is granted as a link that the host
//! serves, and revoking is closing it.

use std::error::Error;
use std::io::{Read, Write};
use std::thread;

use ipc_core::capability::ReadFile;
use ipc_core::process::Outcome;
use ipc_core::{Protocol, Role, Unconnected, Untrusted};

#[derive(Protocol)]
#[protocol(Host, Guest)]
enum Plugin {
    /// For good: the plugin may read this one file.
    #[step]
    GrantFile(ReadFile),
    /// Until it is revoked: the plugin may use the clipboard.
    #[step]
    GrantClipboard(Unconnected<clipboard::Client>),
    #[call(reply = Untrusted)]
    Run(String),
}

#[derive(Protocol)]
enum Clipboard {
    #[call(reply = String)]
    Paste,
}

static PLUGIN: Role<plugin::Guest> = Role::new("plugin", guest);
ipc_core::register!(PLUGIN);

fn guest(mut host: plugin::Guest) -> Outcome {
    use plugin::guest::InOpen;
    let (mut file, mut clipboard) = (None, None);
    loop {
        match host.recv()? {
            InOpen::GrantFile(granted) => file = Some(granted),
            InOpen::GrantClipboard(granted) => clipboard = Some(granted.open()?),
            InOpen::Run(command, reply) => {
                let mut text = String::new();
                match (command.as_str(), &mut file, &clipboard) {
                    ("read", Some(file), _) => drop(file.read_to_string(&mut text)?),
                    ("paste", _, Some(clipboard)) => {
                        text = clipboard.paste().wait().unwrap_or_else(|_| "revoked".into());
                    }
                    ("steal", ..) => text = std::fs::read_to_string("Cargo.toml")?,
                    _ => text = "not granted".into(),
                }
                reply.send(text.into())?;
            }
        }
    }
}

/// Lends the clipboard for one paste. Dropping `link` is what revokes it.
fn serve_one_paste(mut link: clipboard::Server) -> ipc_core::Result<()> {
    let clipboard::server::InOpen::Paste(reply) = link.recv()?;
    reply.send("the clipboard".into())
}

fn main() -> Result<(), Box<dyn Error>> {
    let (child, plugin) = PLUGIN.spawn()?;
    let run = |command: &str| {
        child.kill_after(std::time::Duration::from_secs(10));
        match plugin.run(command.into()).wait() {
            Ok(text) => println!("{command}: {text}"),
            Err(error) => println!("{command}: {}", child.explain(error)),
        }
    };

    run("read");
    let mut notes = tempfile::NamedTempFile::new()?;
    notes.write_all(b"the notes")?;
    plugin.grant_file(ReadFile::open(notes.path())?)?;
    run("read");

    run("paste");
    let (theirs, ours) = ipc_core::link::<clipboard::Client>()?;
    let ours = ours.open()?;
    thread::spawn(|| serve_one_paste(ours));
    plugin.grant_clipboard(theirs)?;
    run("paste");
    run("paste");

    run("steal");
    Ok(())
}
