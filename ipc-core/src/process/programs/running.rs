//! A command that has started, and what it leaves when it ends.

use std::io::{self, PipeReader, PipeWriter, Read};
use std::time::Duration;
use std::{fmt, thread};

use crate::Untrusted;
use crate::process::{Child, Exit};
use crate::sandbox::{Denial, Policy};

/// A [`Command`](super::Command) that has started.
///
/// ```
/// use std::io::Write;
///
/// use ipc_core::process::{Command, Stdio};
///
/// let mut running = Command::new("wc").arg("-c").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
/// running.stdin.take().unwrap().write_all(b"four")?;
/// assert_eq!(running.wait_with_output()?.stdout, b"4\n");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// Once this is dropped, the program has a second to exit and is then killed. It also dies with this
/// process, and so does all that it started.
#[derive(Debug)]
pub struct Running {
    /// Its input, if that is [piped](super::Stdio::piped).
    pub stdin: Option<PipeWriter>,
    /// Its output, if that is piped. A program that prints more than a pipe holds waits until it is read.
    pub stdout: Option<PipeReader>,
    /// Its errors, if those are piped.
    pub stderr: Option<PipeReader>,
    pub(super) child: Child,
    pub(super) max_output: usize,
}

/// How a [`Command`](super::Command) ended, and what it printed.
///
/// It displays as a sentence about that end, with the last line of its errors if it failed.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Output {
    /// Why it ended. By then, no process that it started is left.
    pub exit: Exit,
    /// Its output, which is as untrusted as the program.
    pub stdout: Vec<u8>,
    /// Its errors, likewise.
    pub stderr: Vec<u8>,
    /// What its policy lacks, if it was killed for that.
    pub denial: Option<Denial>,
    /// In audit mode, the narrowest policy for all that it did.
    pub audited_policy: Option<Policy>,
    name: &'static str,
}

impl Running {
    /// Closes its input, and blocks until it has ended.
    pub fn wait(&mut self) -> Exit {
        self.stdin = None;
        self.child.wait()
    }

    /// Kills it and all that it started, without waiting.
    pub fn kill(&self) {
        self.child.kill();
    }

    /// Closes its input, sends it SIGTERM, and waits. If it has not ended after `grace`, it is killed.
    pub fn shutdown(&mut self, grace: Duration) -> Exit {
        self.stdin = None;
        self.child.shutdown(grace)
    }

    /// The handle with which to wait for it in other ways, or to see its layers.
    ///
    /// Its [`id`](Child::id) is that of a process of this library's, whose child the program is.
    pub fn child(&self) -> &Child {
        &self.child
    }

    /// Closes its input, reads the streams that are piped, and waits for it to end.
    ///
    /// # Errors
    /// If a thread to read with cannot be started, or a read fails. The program is then killed.
    pub fn wait_with_output(self) -> io::Result<Output> {
        let Self { stdin, stdout, stderr, child, max_output } = self;
        drop(stdin);
        let capture = |pipe| capture(pipe, max_output, &child);
        let (stdout, stderr) = thread::scope(|scope| {
            let errors = thread::Builder::new()
                .spawn_scoped(scope, || capture(stderr))
                .inspect_err(|_| child.kill())?;
            let stdout = capture(stdout)?;
            io::Result::Ok((
                stdout,
                errors.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?,
            ))
        })?;
        Ok(Output::of(&child, child.wait(), stdout, stderr))
    }

    /// Like [`wait_with_output`](Self::wait_with_output), without blocking the thread. Dropping the
    /// future kills it.
    ///
    /// # Errors
    /// If a read fails. The program is then killed.
    #[cfg(feature = "tokio")]
    pub async fn wait_with_output_async(self) -> io::Result<Output> {
        struct KillOnDrop(Child);

        impl Drop for KillOnDrop {
            fn drop(&mut self) {
                self.0.kill();
            }
        }

        let Self { stdin, stdout, stderr, child, max_output } = self;
        drop(stdin);
        let KillOnDrop(child) = &KillOnDrop(child);
        let capture = |pipe| capture_async(pipe, max_output, child);
        let (stdout, stderr) =
            futures_util::future::try_join(capture(stdout), capture(stderr)).await?;
        Ok(Output::of(child, child.exited().await, stdout, stderr))
    }
}

impl Output {
    fn of(child: &Child, exit: Exit, stdout: Captured, stderr: Captured) -> Self {
        Self {
            exit: if stdout.is_cut || stderr.is_cut { Exit::TooMuchOutput } else { exit },
            stdout: stdout.bytes,
            stderr: stderr.bytes,
            denial: child.denial(),
            audited_policy: child.audited_policy(),
            name: child.name(),
        }
    }
}

#[derive(Default)]
struct Captured {
    bytes: Vec<u8>,
    is_cut: bool,
}

fn capture(pipe: Option<PipeReader>, limit: usize, child: &Child) -> io::Result<Captured> {
    let Some(pipe) = pipe else { return Ok(Captured::default()) };
    let mut bytes = Vec::new();
    let mut bounded = (&pipe).take(limit as u64);
    let read = bounded
        .read_to_end(&mut bytes)
        .and_then(|_| io::copy(&mut (&pipe).take(1), &mut io::sink()));
    if !matches!(read, Ok(0)) {
        child.liveness().kill(Exit::TooMuchOutput);
    }
    Ok(Captured { bytes, is_cut: read? > 0 })
}

#[cfg(feature = "tokio")]
async fn capture_async(
    pipe: Option<PipeReader>,
    limit: usize,
    child: &Child,
) -> io::Result<Captured> {
    let Some(pipe) = pipe else { return Ok(Captured::default()) };
    let pipe = tokio::net::unix::pipe::Receiver::from_owned_fd(pipe.into())?;
    let (mut bytes, mut buffer) = (Vec::new(), vec![0; 64 << 10]);
    while bytes.len() <= limit {
        pipe.readable().await?;
        match pipe.try_read(&mut buffer) {
            Ok(0) => return Ok(Captured { bytes, is_cut: false }),
            Ok(length) => bytes.extend(&buffer[..length]),
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
            Err(error) => return Err(error),
        }
        tokio::task::coop::consume_budget().await;
    }
    child.liveness().kill(Exit::TooMuchOutput);
    bytes.truncate(limit);
    Ok(Captured { bytes, is_cut: true })
}

impl fmt::Display for Output {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        /// Bytes that are shown of the last line.
        const MAX_LINE: usize = 512;
        if let Some(denial) = &self.denial {
            return write!(f, "`{}` {denial}", self.name);
        }
        write!(f, "`{}` {}", self.name, self.exit)?;
        let line =
            self.stderr.trim_ascii_end().rsplit(|&byte| byte == b'\n').next().unwrap_or_default();
        if self.exit != Exit::Success && !line.is_empty() {
            write!(f, ": {}", Untrusted::from(&line[..line.len().min(MAX_LINE)]))?;
        }
        Ok(())
    }
}
