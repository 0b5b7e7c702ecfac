//! Runs an existing program under a policy.

mod running;
mod stdio;

use std::ffi::{OsStr, OsString};
use std::path::{self, Path, PathBuf};
use std::time::Duration;
use std::{env, io};

use nix::unistd::{AccessFlags, access};
use parking_lot::Mutex;
pub use running::{Output, Running};
pub use stdio::Stdio;

use crate::Untrusted;
use crate::process::platform::{Invocation, account, exec_program};
use crate::process::{Exit, SpawnError, Spawner};
use crate::sandbox::Policy;
use crate::sandbox::linux::public::PROGRAM_PATH;

/// For the methods that wait. It is that of `#[sandboxed]`.
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30);

/// Bytes that are kept of each stream.
const DEFAULT_MAX_OUTPUT: usize = 256 << 20;

/// A program to run in a sandbox. It is used as [`std::process::Command`] is.
///
/// ```
/// use ipc_core::process::{Command, Exit, Stdio};
///
/// let output = Command::new("sort").arg("-n").stdin(Stdio::bytes("10\n9\n")).output()?;
/// assert_eq!((output.exit, output.stdout), (Exit::Success, b"9\n10\n".to_vec()));
///
/// let output = Command::new("cat").arg("Cargo.toml").output()?;
/// assert_eq!(output.exit, Exit::Code(1));
/// # Ok::<(), ipc_core::process::SpawnError>(())
/// ```
///
/// | The program gets | By default | To change it |
/// |---|---|---|
/// | rights | [`Policy::tolerant`]: a small machine with nothing of the user's in it | [`policy`](Self::policy) |
/// | variables | a `PATH` of `/usr/local/bin:/usr/bin:/bin`, its own `HOME` and `TMPDIR`, and this process's time zone and locale | [`env`](Self::env), [`Policy::env`] |
/// | input | none | [`stdin`](Self::stdin) |
/// | output | captured by [`output`](Self::output), and otherwise escaped onto stderr | [`stdout`](Self::stdout), [`stderr`](Self::stderr) |
///
/// Under any policy it has executable memory, a few devices, its own `/proc` and the time zone. It
/// may read and run its own file, the binary in its `#!` line, and installed software. So it does
/// not start without Landlock. Any other file that it is not granted is absent. To find what it needs,
/// give it a [`spawner`](Self::spawner) in [audit mode](Spawner::audit).
#[derive(Debug)]
pub struct Command {
    program: PathBuf,
    arguments: Vec<OsString>,
    environment: Vec<(OsString, OsString)>,
    directory: Option<PathBuf>,
    streams: [Option<Stdio>; 3],
    policy: Option<Policy>,
    spawner: Spawner,
    timeout: Option<Duration>,
    max_output: usize,
}

impl Command {
    /// A name without a `/` is looked up in this process's `PATH`.
    pub fn new(program: impl AsRef<OsStr>) -> Self {
        Self {
            program: program.as_ref().into(),
            arguments: Vec::new(),
            environment: Vec::new(),
            directory: None,
            streams: [None, None, None],
            policy: None,
            spawner: Spawner::default(),
            timeout: None,
            max_output: DEFAULT_MAX_OUTPUT,
        }
    }

    /// Adds an argument.
    pub fn arg(&mut self, argument: impl AsRef<OsStr>) -> &mut Self {
        self.args([argument])
    }

    /// Adds arguments.
    pub fn args(&mut self, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> &mut Self {
        self.arguments.extend(arguments.into_iter().map(|argument| argument.as_ref().into()));
        self
    }

    /// Sets an environment variable.
    pub fn env(&mut self, name: impl AsRef<OsStr>, value: impl AsRef<OsStr>) -> &mut Self {
        self.envs([(name, value)])
    }

    /// Sets environment variables.
    pub fn envs(
        &mut self,
        variables: impl IntoIterator<Item = (impl AsRef<OsStr>, impl AsRef<OsStr>)>,
    ) -> &mut Self {
        let variables = variables.into_iter();
        self.environment
            .extend(variables.map(|(name, value)| (name.as_ref().into(), value.as_ref().into())));
        self
    }

    /// Sets the working directory, which grants nothing. A relative path to the program, or in its
    /// policy, still starts from this process's.
    pub fn current_dir(&mut self, directory: impl AsRef<Path>) -> &mut Self {
        self.directory = Some(directory.as_ref().into());
        self
    }

    /// Sets where its input comes from.
    pub fn stdin(&mut self, stream: impl Into<Stdio>) -> &mut Self {
        self.streams[0] = Some(stream.into());
        self
    }

    /// Sets where its output goes.
    pub fn stdout(&mut self, stream: impl Into<Stdio>) -> &mut Self {
        self.streams[1] = Some(stream.into());
        self
    }

    /// Sets where its errors go.
    pub fn stderr(&mut self, stream: impl Into<Stdio>) -> &mut Self {
        self.streams[2] = Some(stream.into());
        self
    }

    /// Sets what it may do. The limits on memory and tasks are for all its processes together.
    pub fn policy(&mut self, policy: Policy) -> &mut Self {
        self.policy = Some(policy);
        self
    }

    /// Takes audit mode, strict mode, a cgroup, an executable and a default policy from `spawner`.
    /// The program is sandboxed even if that would run a role on a thread, or fork it from a zygote.
    pub fn spawner(&mut self, spawner: Spawner) -> &mut Self {
        self.spawner = spawner;
        self
    }

    /// Kills it after this long, so that it ends as [`Exit::TimedOut`].
    ///
    /// The default is 30 s for [`output`](Self::output) and [`status`](Self::status), and none for
    /// [`spawn`](Self::spawn). `Duration::MAX` means none.
    pub fn timeout(&mut self, timeout: Duration) -> &mut Self {
        self.timeout = Some(timeout);
        self
    }

    /// Sets how many bytes of each stream an [`Output`] holds. A program that prints more is
    /// killed, and ends as [`Exit::TooMuchOutput`]. The default is 256 MiB.
    pub fn max_output(&mut self, bytes: usize) -> &mut Self {
        self.max_output = bytes;
        self
    }

    /// Starts it.
    ///
    /// # Errors
    /// If the program cannot be found or executed, or its sandbox cannot be set up.
    pub fn spawn(&mut self) -> Result<Running, SpawnError> {
        self.prepare(None, Duration::MAX)?()
    }

    /// Runs it to its end, and captures what it prints.
    ///
    /// # Errors
    /// As for [`spawn`](Self::spawn). A program that started and then failed is no error: see [`Output::exit`].
    pub fn output(&mut self) -> Result<Output, SpawnError> {
        Ok(self.prepare(Some(&Stdio::piped()), DEFAULT_TIMEOUT)?()?.wait_with_output()?)
    }

    /// Runs it to its end.
    ///
    /// # Errors
    /// As for [`spawn`](Self::spawn).
    pub fn status(&mut self) -> Result<Exit, SpawnError> {
        Ok(self.prepare(None, DEFAULT_TIMEOUT)?()?.wait_with_output()?.exit)
    }

    /// Like [`output`](Self::output), without blocking the thread. Dropping the future kills it.
    ///
    /// # Errors
    /// As for [`spawn`](Self::spawn).
    #[cfg(feature = "tokio")]
    pub async fn output_async(&mut self) -> Result<Output, SpawnError> {
        let running = self.start_async(Some(&Stdio::piped()), DEFAULT_TIMEOUT).await?;
        Ok(running.wait_with_output_async().await?)
    }

    /// Like [`status`](Self::status), without blocking the thread. Dropping the future kills it.
    ///
    /// # Errors
    /// As for [`spawn`](Self::spawn).
    #[cfg(feature = "tokio")]
    pub async fn status_async(&mut self) -> Result<Exit, SpawnError> {
        Ok(self.start_async(None, DEFAULT_TIMEOUT).await?.wait_with_output_async().await?.exit)
    }

    /// Like [`spawn`](Self::spawn), without blocking the thread.
    ///
    /// # Errors
    /// As for `spawn`.
    #[cfg(feature = "tokio")]
    pub async fn spawn_async(&mut self) -> Result<Running, SpawnError> {
        self.start_async(None, Duration::MAX).await
    }

    #[cfg(feature = "tokio")]
    async fn start_async(
        &self,
        output: Option<&Stdio>,
        timeout: Duration,
    ) -> Result<Running, SpawnError> {
        let started = tokio::task::spawn_blocking(self.prepare(output, timeout)?).await;
        started.map_err(|error| SpawnError::Io(error.into()))?
    }

    /// Returns the part that blocks: starting it.
    fn prepare(
        &self,
        default_output: Option<&Stdio>,
        default_timeout: Duration,
    ) -> Result<impl FnOnce() -> Result<Running, SpawnError> + use<>, SpawnError> {
        let path = find(&self.program)?;
        let mut texts = self
            .arguments
            .iter()
            .chain(self.environment.iter().flat_map(|(name, value)| [name, value]));
        if let Some(text) = texts.find(|text| text.as_encoded_bytes().contains(&0)) {
            let reason = format!("{text:?} holds a NUL, which no argument or variable can");
            return Err(io::Error::new(io::ErrorKind::InvalidInput, reason).into());
        }
        if let Some(directory) = self.directory.as_ref().filter(|directory| !directory.is_dir()) {
            let reason = format!("the working directory {} does not exist", directory.display());
            return Err(io::Error::new(io::ErrorKind::NotFound, reason).into());
        }
        let [input, output, error] = self.streams.each_ref().map(Option::as_ref);
        let (their_input, stdin) = stdio::for_input(input)?;
        let (their_output, stdout) = stdio::for_output(output.or(default_output))?;
        let (their_error, stderr) = stdio::for_output(error.or(default_output))?;
        let (arguments, environment) = (self.arguments.clone(), self.environment.clone());
        let directory = self.directory.as_ref().map(path::absolute).transpose()?.map(Into::into);
        let (name, options) = (child_name(&self.program), self.spawner.options.clone());
        let policy = self.policy.as_ref().or(options.policy.as_ref()).cloned();
        let (timeout, max_output) = (self.timeout.unwrap_or(default_timeout), self.max_output);
        Ok(move || {
            let (path, streams) = (path.into(), [their_input, their_output, their_error]);
            let invocation =
                Invocation { path, arguments, environment, directory, account: account(), streams };
            let child =
                exec_program(name, invocation, policy.unwrap_or_else(Policy::tolerant), &options)?;
            child.kill_after(timeout);
            Ok(Running { stdin, stdout, stderr, child, max_output })
        })
    }
}

/// The absolute path of a program.
fn find(program: &Path) -> io::Result<PathBuf> {
    let named =
        |error: io::Error| io::Error::new(error.kind(), format!("{}: {error}", program.display()));
    if program.as_os_str().as_encoded_bytes().contains(&b'/') {
        return program.metadata().and_then(|_| path::absolute(program)).map_err(named);
    }
    let directories = env::var_os("PATH").unwrap_or_else(|| PROGRAM_PATH.into());
    let mut candidates = env::split_paths(&directories).map(|directory| directory.join(program));
    let found = candidates.find(|path| path.is_file() && access(path, AccessFlags::X_OK).is_ok());
    let missing = || io::Error::new(io::ErrorKind::NotFound, "no such program is in `PATH`");
    found.ok_or_else(missing).and_then(path::absolute).map_err(named)
}

/// A child's name lasts for ever, so each is made once.
fn child_name(program: &Path) -> &'static str {
    /// Past this many, programs are likely being generated.
    const MAX_NAMES: usize = 256;
    /// Bytes. It starts each line that is passed on.
    const MAX_NAME: usize = 64;
    static NAMES: Mutex<Vec<&'static str>> = Mutex::new(Vec::new());

    let name = Untrusted::from(program.file_name().unwrap_or_default().as_encoded_bytes());
    let (name, mut names) = (name.truncated(MAX_NAME).to_string(), NAMES.lock());
    match names.iter().find(|known| **known == name) {
        Some(known) => known,
        None if names.len() == MAX_NAMES => "command",
        None => names.push_mut(name.leak()),
    }
}
