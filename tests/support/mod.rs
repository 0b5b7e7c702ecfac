//! Runs the binary in a scratch directory, and reads what it wrote.

mod picture;
mod site;

use std::fs;
use std::path::PathBuf;
use std::process::{Command, Output};

pub(crate) use picture::{GREEN, Picture, RED, WHITE};
pub(crate) use site::{Reply, Seen, Site};
use tempfile::TempDir;

/// Allows the sites on `127.0.0.1` and `127.0.0.2`. The one on `127.0.0.9` stands for a private host.
pub(crate) const ALLOW: &str = "--allow-private=127.0.0.0/30";

pub(crate) struct Scratch(TempDir);

impl Scratch {
    pub(crate) fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub(crate) fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, contents).unwrap();
    }

    pub(crate) fn command(&self, words: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_bulkhead"));
        command.args(words).current_dir(self.0.path());
        command.envs(["TMPDIR", "TMP"].map(|name| (name, self.0.path())));
        command
    }

    pub(crate) fn run(&self, words: &[&str]) -> Ran {
        Ran(self.command(words).output().unwrap())
    }

    /// Renders at 320x240, with `127.0.0.1` and `127.0.0.2` allowed.
    pub(crate) fn try_render(&self, input: &str, more: &[&str]) -> Ran {
        let words = ["render", input, "-o", "out.png", "--size", "320x240", ALLOW];
        self.run(&[&words, more].concat())
    }

    pub(crate) fn render(&self, input: &str, more: &[&str]) -> Picture {
        self.try_render(input, more).succeeds();
        Picture::read(&self.path("out.png"))
    }
}

pub(crate) struct Ran(pub Output);

impl Ran {
    pub(crate) fn stderr(&self) -> String {
        String::from_utf8_lossy(&self.0.stderr).into_owned()
    }

    /// Returns stdout.
    #[track_caller]
    pub(crate) fn succeeds(&self) -> String {
        assert_eq!(self.0.status.code(), Some(0), "{}", self.stderr());
        String::from_utf8_lossy(&self.0.stdout).into_owned()
    }

    /// Succeeds with exactly this on stdout, which may be too long to show.
    #[track_caller]
    pub(crate) fn prints(&self, expected: impl AsRef<[u8]>) {
        let (stdout, expected) = (&self.0.stdout, expected.as_ref());
        assert_eq!(self.0.status.code(), Some(0), "{}", self.stderr());
        assert!(
            stdout == expected,
            "expected {} bytes; stdout has {}, starting `{}`",
            expected.len(),
            stdout.len(),
            stdout[..stdout.len().min(200)].escape_ascii()
        );
    }

    #[track_caller]
    pub(crate) fn fails_with(&self, status: i32, cause: &str) {
        assert_eq!(self.0.status.code(), Some(status), "{}", self.stderr());
        assert!(self.stderr().contains(cause), "`{cause}` is not in: {}", self.stderr());
    }
}

/// A page whose top left corner is a red box, unless `head` styles it otherwise.
pub(crate) fn page(head: &str) -> String {
    format!(
        "<!doctype html><style>body{{margin:0}}div{{width:100px;height:100px;background:red}}</style>{head}<div></div>"
    )
}

pub(crate) const GREEN_CSS: &str = "div{background:green!important}";

/// Gives a command that runs the rest of its arguments in new user, mount and network namespaces, after
/// the shell has run `set_up` there. If the host has none, it says that the test is skipped.
pub(crate) fn unshared(scratch: &Scratch, set_up: &str) -> Option<Command> {
    let script = format!(r#"PATH="$PATH:/usr/sbin:/sbin"; {set_up} && exec "$@""#);
    let command = || {
        let mut command = Command::new("unshare");
        command.args(["-rmn", "sh", "-c", &script, "sh"]).current_dir(scratch.path("."));
        command
    };
    if !command().arg("true").status().is_ok_and(|status| status.success()) {
        test_skip::skip("unshare", "this host gives no private namespaces");
        return None;
    }
    Some(command())
}
