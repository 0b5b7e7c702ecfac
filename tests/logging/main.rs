//! What reaches the embedder's `tracing` subscriber. It is global, so these tests have a binary of
//! their own, and each looks for words that no other causes.

mod broker;
mod services;
#[path = "../services/support/mod.rs"]
#[expect(dead_code, unused_imports, reason = "other tests use the rest")]
mod support;

use std::io::{self, Write};
use std::sync::Once;

use parking_lot::Mutex;
use tracing::Level;

ipc_core::register!(
    net::ROLE,
    vault::ROLE,
    storage::ROLE,
    font::ROLE,
    gpu::ROLE,
    renderer::ROLE,
    decoder::ROLE
);

static TEXT: Mutex<String> = Mutex::new(String::new());

/// The events so far, a line each.
struct Log;

impl Log {
    /// Call it before spawning anything.
    fn start() -> Self {
        static INSTALL: Once = Once::new();
        INSTALL.call_once(|| {
            tracing_subscriber::fmt()
                .with_max_level(Level::DEBUG)
                .with_ansi(false)
                .with_writer(|| Self)
                .init();
        });
        Self
    }

    /// Waits for a line that has all of `parts`.
    #[track_caller]
    fn expect(&self, parts: &[&str]) {
        let has_all = |line: &str| parts.iter().all(|part| line.contains(part));
        support::eventually(&format!("an event says {parts:?}"), || {
            TEXT.lock().lines().any(has_all).then_some(())
        });
    }
}

impl Write for Log {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        TEXT.lock().push_str(&String::from_utf8_lossy(bytes));
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
