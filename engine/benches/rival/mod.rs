//! Headless Chromium, and the pages that it is compared on.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::Command;

pub(crate) type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// Keeps Chromium from any network, and from work that is not the page's.
const FLAGS: [&str; 10] = [
    "--headless",
    "--window-size=1280,800",
    "--hide-scrollbars",
    "--disable-gpu",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND",
];

pub(crate) fn chromium_flags() -> impl Iterator<Item = &'static str> {
    // As root it refuses to start with its sandbox, which is to its advantage here.
    let unconfined = nix::unistd::geteuid().is_root().then_some("--no-sandbox");
    FLAGS.into_iter().chain(["--user-data-dir=profile"]).chain(unconfined)
}

/// Where the toolchain keeps its documentation.
pub(crate) fn rust_docs() -> Result<PathBuf> {
    let sysroot = Command::new("rustc").arg("--print=sysroot").output()?.stdout;
    let docs = Path::new(str::from_utf8(&sysroot)?.trim()).join("share/doc/rust/html");
    Ok(docs.exists().then_some(docs).ok_or("run `rustup component add rust-docs`")?)
}

pub(crate) fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}
