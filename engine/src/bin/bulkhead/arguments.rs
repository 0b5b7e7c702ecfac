//! The command line, and the options that every subcommand shares.

use std::ffi::{OsStr, OsString};
use std::io::Write;
use std::net::IpAddr;
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, fs};

use clap::builder::TypedValueParser;
use clap::error::ErrorKind;
use clap::{Arg, Args, CommandFactory, Parser, Subcommand};
use engine::http::header::{ACCEPT, ACCEPT_ENCODING, HOST, USER_AGENT};
use engine::http::{HeaderName, HeaderValue};
use engine::{BadProxy, Config, Engine, Events, Proxy, Resolve, Zone};
use ipc_core::process::Spawner;
use ipc_core::sandbox::Layers;
use ipnet::IpNet;

use crate::output::FileId;
use crate::streams::Stream::Stderr;
use crate::{Failure, bench, fetch, render};

/// Renders untrusted web pages in sandboxed processes. With no command, it runs a demo.
#[derive(Parser)]
#[command(name = "bulkhead", version)]
pub(crate) struct Arguments {
    #[command(subcommand)]
    pub command: Option<Command>,
    #[command(flatten)]
    pub common: Common,
    #[command(flatten)]
    bench: bench::Arguments,
}

impl Arguments {
    /// The error is wrong usage, or a request for help.
    pub(crate) fn read() -> Result<(Self, Option<bench::Benchmark>), clap::Error> {
        let arguments = Self::try_parse()?;
        let mut command = Self::command();
        let benchmark = arguments
            .check()
            .map_err(|problem| command.error(ErrorKind::ArgumentConflict, problem))?;
        if let Some(Command::Render(render)) = &arguments.command
            && let Err(problem) = render.check()
        {
            // Until then, a subcommand's usage lacks the command's name.
            command.build();
            let render = command.find_subcommand_mut("render").expect("it was just parsed");
            return Err(render.error(ErrorKind::ArgumentConflict, problem));
        }
        Ok((arguments, benchmark))
    }

    fn check(&self) -> Result<Option<bench::Benchmark>, String> {
        // clap would see no conflict between options on different sides of a subcommand.
        if self.common.single_process && (self.common.multi_process || self.common.strict) {
            return Err("--single-process cannot be used with --multi-process or --strict".into());
        }
        if self.common.proxy.is_some() && self.common.proxy_env.is_some() {
            return Err("--proxy cannot be used with --proxy-env".into());
        }
        match self.bench.benchmark()? {
            Some(_) if self.command.is_some() => {
                Err("a benchmark cannot be used with a command".into())
            }
            benchmark => Ok(benchmark),
        }
    }
}

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Render pages to PNG, JPEG, WebP or PDF
    Render(render::Arguments),
    /// Fetch a URL, following redirects, and write its body
    Fetch(fetch::Arguments),
    /// Prove which layers of the sandbox are in force here
    #[cfg(feature = "multi-process")]
    Doctor {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Print the engine's protocols as Mermaid diagrams
    Protocols,
    /// Print a script that completes this command in a shell
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

#[derive(Args)]
#[command(next_help_heading = "Common options")]
pub(crate) struct Common {
    /// Show spawns, exits, restarts, violations and limits hit on stderr
    #[arg(short, long, global = true)]
    pub verbose: bool,
    /// Run every role as a thread, with no sandbox
    #[arg(long, global = true)]
    pub single_process: bool,
    /// Run every role in a sandboxed process (the default)
    #[arg(long, global = true)]
    multi_process: bool,
    /// Refuse to run if any layer of the sandbox is unavailable
    #[arg(long, global = true)]
    pub strict: bool,
    /// On macOS and Windows, run with next to no sandbox where a child cannot prove that it has one
    #[arg(long, global = true)]
    pub accept_unproved: bool,
    /// Limit each child's memory with a cgroup beneath this delegated cgroup v2
    #[arg(long, global = true, value_name = "DIR")]
    cgroup: Option<PathBuf>,
    /// Give up on an input after this long
    #[arg(long, global = true, value_name = "SECONDS", default_value = "30", value_parser = seconds)]
    pub timeout: Duration,
    /// Let pages reach this private address or block; may be repeated
    #[arg(long, global = true, value_name = "CIDR", value_parser = block)]
    allow_private: Vec<IpNet>,
    /// Use this address for a host and port, in place of DNS; may be repeated
    #[arg(long, global = true, value_name = "HOST:PORT:ADDRESS")]
    resolve: Vec<Resolve>,
    /// Send every request through this proxy: `http[s]://[USER:PASSWORD@]HOST[:PORT]`
    #[arg(long, global = true, value_name = "URL", value_parser = ProxyFrom::Url)]
    proxy: Option<Proxy>,
    /// Take the proxy's URL from this environment variable, where `ps` does not show its password
    #[arg(long, global = true, value_name = "NAME", value_parser = ProxyFrom::Variable)]
    proxy_env: Option<Proxy>,
    /// Also trust the certificates in this PEM file
    #[arg(long, global = true, value_name = "FILE")]
    cacert: Option<PathBuf>,
    /// Send this User-Agent
    #[arg(short = 'A', long, global = true, value_name = "TEXT")]
    user_agent: Option<String>,
    /// Keep cookies and storage in this directory; without it, nothing outlives the run
    #[arg(long, global = true, value_name = "DIR")]
    profile: Option<PathBuf>,
    /// Use this partition of cookies and storage
    #[arg(long, global = true, value_name = "NAME")]
    pub zone: Option<Zone>,
}

impl Common {
    pub(crate) fn proxy(&self) -> Option<&Proxy> {
        self.proxy.as_ref().or(self.proxy_env.as_ref())
    }

    /// The files that these options read, which no output may replace.
    pub(crate) fn inputs(&self) -> impl Iterator<Item = FileId> {
        self.cacert.as_deref().and_then(FileId::of_input).into_iter()
    }

    pub(crate) fn config(&self) -> Result<Config, Failure> {
        let mut config = Config::default();
        config.spawner = self.spawner()?;
        config.profile.clone_from(&self.profile);
        config.net.allow_private.clone_from(&self.allow_private);
        config.net.resolve.clone_from(&self.resolve);
        config.net.proxy = self.proxy().cloned();
        config.net.user_agent = self.user_agent.clone().unwrap_or(config.net.user_agent);
        if let Some(path) = &self.cacert {
            let pem = fs::read(path)
                .map_err(|error| format!("cannot read {}: {error}", path.display()))?;
            // Windows tools start a text file with a byte order mark.
            config.net.extra_roots = Some(String::from_utf8_lossy(&pem).replace('\u{feff}', ""));
        }
        Ok(config)
    }

    /// Locks this process down, with `output` and the profile left writable, and starts an engine.
    pub(crate) fn start_engine(
        &self,
        config: Config,
        output: Option<&Path>,
    ) -> Result<(Engine, Events, Layers), Failure> {
        config.create_profile()?;
        let layers = self.lock_down(output.into_iter().chain(config.profile.as_deref()))?;
        let (engine, events) = engine::start(config)?;
        Ok((engine, events, layers))
    }

    pub(crate) fn spawner(&self) -> Result<Spawner, Failure> {
        if self.single_process {
            return Ok(Spawner::unsandboxed());
        }
        if !cfg!(feature = "multi-process") {
            const REASON: &str =
                "this build has no sandbox; build it with the `multi-process` feature";
            if self.multi_process || self.strict {
                return Err(REASON.into());
            }
            writeln!(Stderr, "warning: roles run as threads: {REASON}")?;
            return Ok(Spawner::unsandboxed());
        }
        let spawner = Spawner::default().strict(self.strict);
        Ok(match &self.cgroup {
            Some(cgroup) => spawner.cgroup(cgroup),
            None => spawner,
        })
    }

    /// Confines this process, which may afterwards write only beneath `writable`, and to the devices
    /// of the gpu and audio roles.
    #[cfg(feature = "multi-process")]
    pub(crate) fn lock_down<'a>(
        &'a self,
        writable: impl IntoIterator<Item = &'a Path>,
    ) -> Result<Layers, Failure> {
        use ipc_core::sandbox::Lockdown;
        let writable = writable.into_iter().chain(self.cgroup.as_deref());
        let lockdown = engine::ROLES.iter().copied().fold(Lockdown::new(), Lockdown::role);
        Ok(writable.fold(lockdown.strict(self.strict), Lockdown::write).apply()?)
    }

    #[cfg(not(feature = "multi-process"))]
    pub(crate) fn lock_down<'a>(
        &'a self,
        _writable: impl IntoIterator<Item = &'a Path>,
    ) -> Result<Layers, Failure> {
        Ok(Layers::default())
    }
}

/// Parses a proxy. Unlike clap's own parsers, it does not quote a value that it refuses.
#[derive(Clone)]
enum ProxyFrom {
    Url,
    Variable,
}

impl TypedValueParser for ProxyFrom {
    type Value = Proxy;

    fn parse_ref(
        &self,
        command: &clap::Command,
        option: Option<&Arg>,
        value: &OsStr,
    ) -> Result<Proxy, clap::Error> {
        let refuse = |reason: String| {
            let option = option.map(Arg::to_string).unwrap_or_default();
            let message = format!("invalid value for '{option}': {reason}");
            command.clone().error(ErrorKind::ValueValidation, message)
        };
        let url = match self {
            Self::Url => value.to_owned(),
            Self::Variable => {
                env::var_os(value).ok_or_else(|| refuse("no such variable is set".into()))?
            }
        };
        let proxy = url.to_str().ok_or(BadProxy::Malformed).and_then(str::parse);
        proxy.map_err(|error| refuse(error.to_string()))
    }
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let timeout = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    timeout
        .filter(|timeout| !timeout.is_zero())
        .ok_or("expected a positive number of seconds, such as 2.5")
}

fn block(text: &str) -> Result<IpNet, &'static str> {
    let block = text.parse().or_else(|_| text.parse::<IpAddr>().map(IpNet::from));
    block.map_err(|_| "expected an address or a block, such as 127.0.0.1 or 10.0.0.0/8")
}

/// Whether `text` starts as a URL does, rather than as a path or a bare host.
pub(crate) fn has_scheme(text: &str) -> bool {
    text.split_once("://").is_some_and(|(scheme, _)| !scheme.contains(['/', '.', '?']))
}

/// As in curl, `Name:` with nothing after it adds no header. It is an error for one that net
/// would send all the same.
pub(crate) fn header(line: OsString) -> Result<(HeaderName, Option<HeaderValue>), &'static str> {
    let line = line.as_encoded_bytes();
    let (name, value) = match (line.iter().position(|&byte| byte == b':'), line.strip_suffix(b";"))
    {
        (Some(colon), _) => {
            (&line[..colon], Some(line[colon + 1..].trim_ascii()).filter(|value| !value.is_empty()))
        }
        (None, Some(name)) => (name, Some(&[][..])),
        (None, None) => return Err("expected `Name: value`"),
    };
    let value = value
        .map(HeaderValue::from_bytes)
        .transpose()
        .map_err(|_| "a value cannot hold a control character")?;
    let name = HeaderName::from_bytes(name).map_err(|_| "that is not a header's name")?;
    if value.is_none() && [ACCEPT, ACCEPT_ENCODING, HOST, USER_AGENT].contains(&name) {
        return Err(
            "that header is always sent; give it a value, or write `Name;` to send it empty",
        );
    }
    Ok((name, value))
}
