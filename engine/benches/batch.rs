//! Renders 60 chapters of the Rust book with one `bulkhead render`, and with one warm Chromium.
//!
//! Bulkhead's time runs from its start to its exit. Chromium has started, and has been through the
//! pages once, before its time begins. It reuses two tabs for each core, as many as Bulkhead has open,
//! and its pictures are not saved.

mod rival;

use std::io::{BufRead, BufReader, Write};
use std::path::PathBuf;
use std::process::{Child, ChildStdin, ChildStdout, Command, ExitCode, Stdio};
use std::time::Instant;
use std::{fs, thread};

use serde_json::{Value, json};
use tempfile::TempDir;

use self::rival::{Result, chromium_flags, median, rust_docs};

const PAGES: usize = 60;
const ROUNDS: usize = 3;

/// The speed to reach, as a multiple of Chromium's.
const TARGET: f64 = 6.0;

fn main() -> Result<ExitCode> {
    let (pages, directory) = (chapters()?, TempDir::new()?);
    let mut chromium = Chromium::start(&directory)?;
    chromium.render(&pages)?;
    let (mut ours, mut theirs) = (Vec::new(), Vec::new());
    for _ in 0..ROUNDS {
        ours.push(rate(|| bulkhead(&pages))?);
        theirs.push(rate(|| chromium.render(&pages))?);
    }
    let (ours, theirs) = (median(ours), median(theirs));
    println!("bulkhead {ours:.1} pages/s, Chromium {theirs:.1} pages/s");
    println!("{:.1}x Chromium's speed; target {TARGET}x", ours / theirs);
    Ok(if ours / theirs >= TARGET { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn rate(render: impl FnOnce() -> Result<()>) -> Result<f64> {
    let started = Instant::now();
    render().map(|()| PAGES as f64 / started.elapsed().as_secs_f64())
}

fn chapters() -> Result<Vec<PathBuf>> {
    let mut pages = Vec::new();
    for file in fs::read_dir(rust_docs()?.join("book"))? {
        let (name, path) = file.map(|file| (file.file_name(), file.path()))?;
        // The small ones only redirect.
        if name.as_encoded_bytes().starts_with(b"ch")
            && path.extension() == Some("html".as_ref())
            && path.metadata()?.len() > 10_000
        {
            pages.push(path);
        }
    }
    pages.sort();
    Ok(pages.get(..PAGES).ok_or("the book has too few chapters")?.to_vec())
}

fn bulkhead(pages: &[PathBuf]) -> Result<()> {
    let pictures = TempDir::new()?;
    let mut command = Command::new(env!("CARGO_BIN_EXE_bulkhead"));
    let output = command.args(["render", "-o"]).arg(pictures.path()).args(pages).output()?;
    if !output.status.success() || fs::read_dir(&pictures)?.count() != pages.len() {
        return Err(String::from_utf8_lossy(&output.stderr).into());
    }
    Ok(())
}

/// A browser that is driven by the DevTools protocol, over a pipe each way.
struct Chromium {
    process: Child,
    commands: ChildStdin,
    messages: BufReader<ChildStdout>,
    last_id: u64,
    /// The DevTools session ID of each tab.
    tabs: Vec<Value>,
}

impl Chromium {
    fn start(directory: &TempDir) -> Result<Self> {
        let mut process = Command::new("sh")
            .args([
                "-c",
                r#"exec chromium "$@" 3<&0 4>&1 >/dev/null 2>&1"#,
                "sh",
                "--remote-debugging-pipe",
            ])
            .args(chromium_flags())
            .current_dir(directory)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()?;
        let (commands, messages) =
            process.stdin.take().zip(process.stdout.take()).ok_or("no pipes")?;
        let mut browser = Self {
            process,
            commands,
            messages: BufReader::new(messages),
            last_id: 0,
            tabs: Vec::new(),
        };
        for _ in 0..2 * thread::available_parallelism()?.get() {
            let window = json!({ "url": "about:blank", "newWindow": true });
            let target = browser.call(&Value::Null, "Target.createTarget", window)?;
            let attach = json!({ "targetId": target["targetId"], "flatten": true });
            let tab =
                browser.call(&Value::Null, "Target.attachToTarget", attach)?["sessionId"].take();
            let size =
                json!({ "width": 1280, "height": 800, "deviceScaleFactor": 1, "mobile": false });
            browser.call(&tab, "Emulation.setDeviceMetricsOverride", size)?;
            browser.call(&tab, "Page.enable", json!({}))?;
            browser.tabs.push(tab);
        }
        Ok(browser)
    }

    fn render(&mut self, pages: &[PathBuf]) -> Result<()> {
        let (mut idle, mut unstarted, mut pictures) = (self.tabs.clone(), pages.iter(), 0);
        while pictures < pages.len() {
            for (tab, page) in idle.drain(..).zip(&mut unstarted) {
                self.send(
                    &tab,
                    "Page.navigate",
                    json!({ "url": format!("file://{}", page.display()) }),
                )?;
            }
            let message = self.receive()?;
            if message["method"] == "Page.loadEventFired" {
                self.send(
                    &message["sessionId"],
                    "Page.captureScreenshot",
                    json!({ "optimizeForSpeed": true }),
                )?;
            } else if message["result"]["data"].is_string() {
                pictures += 1;
                idle.push(message["sessionId"].clone());
            }
        }
        Ok(())
    }

    fn call(&mut self, tab: &Value, method: &str, parameters: Value) -> Result<Value> {
        self.send(tab, method, parameters)?;
        loop {
            let mut message = self.receive()?;
            if message["id"] == self.last_id {
                return Ok(message["result"].take());
            }
        }
    }

    /// A `tab` of null stands for the browser.
    fn send(&mut self, tab: &Value, method: &str, parameters: Value) -> Result<()> {
        self.last_id += 1;
        let mut command = json!({ "id": self.last_id, "method": method, "params": parameters });
        if !tab.is_null() {
            command["sessionId"] = tab.clone();
        }
        Ok(self.commands.write_all(format!("{command}\0").as_bytes())?)
    }

    fn receive(&mut self) -> Result<Value> {
        let mut bytes = Vec::new();
        self.messages.read_until(0, &mut bytes)?;
        let message: Value =
            serde_json::from_slice(bytes.strip_suffix(&[0]).ok_or("Chromium has ended")?)?;
        match message.get("error") {
            Some(error) => Err(format!("Chromium says {error}").into()),
            None => Ok(message),
        }
    }
}

impl Drop for Chromium {
    fn drop(&mut self) {
        let _ = self.send(&Value::Null, "Browser.close", json!({}));
        let _ = self.process.wait();
    }
}
