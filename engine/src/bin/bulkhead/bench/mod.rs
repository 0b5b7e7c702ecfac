//! `--bench-tiles` and `--bench-stream`: one sandboxed process to another, with every byte checked.

mod pattern;
mod roles;

use std::io::{self, Write};
use std::time::Instant;
use std::{fs, process};

use clap::{Args, ValueEnum};
use ipc_core::capability::ring;
use ipc_core::process::Child;
pub(crate) use roles::ROLES;
use roles::producing::broker::WhileCopying;
use roles::{CONSUMER, Input, Output, PRODUCER, Work, delivering};

use crate::Failure;
use crate::arguments::Common;
use crate::streams::Stream::Stdout;

#[derive(Args)]
#[group(id = "benchmark", multiple = false)]
#[command(next_help_heading = "Benchmarks")]
pub(crate) struct Arguments {
    /// Move FRAMES tiles of 1 MiB between two sandboxes, by shm, pool or socket
    #[arg(long, num_args = 2, value_names = ["FRAMES", "WAY"])]
    bench_tiles: Option<Vec<String>>,
    /// Stream MIB mebibytes between two sandboxes, by ring or socket
    #[arg(long, num_args = 2, value_names = ["MIB", "WAY"])]
    bench_stream: Option<Vec<String>>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Mechanism {
    Shm,
    Pool,
    Ring,
    /// The baseline: every byte is copied through the broker.
    Socket,
}

pub(crate) struct Benchmark {
    mebibytes: u32,
    work: Work,
    way: Mechanism,
}

impl Arguments {
    /// The benchmark that was asked for, if any. An error is a usage message.
    pub(crate) fn benchmark(&self) -> Result<Option<Benchmark>, String> {
        let (flag, words, ways, piece): (_, _, &[_], _) =
            match (&self.bench_tiles, &self.bench_stream) {
                (Some(words), _) => {
                    ("--bench-tiles", words, &["shm", "pool", "socket"], roles::TILE.bytes())
                }
                (_, Some(words)) => ("--bench-stream", words, &["ring", "socket"], roles::CHUNK),
                (None, None) => return Ok(None),
            };
        let usage =
            || format!("{flag} takes a positive number, and then one of: {}", ways.join(", "));
        let [count, way] = &words[..] else { return Err(usage()) };
        let mebibytes: u32 = count.parse().ok().filter(|&count| count > 0).ok_or_else(usage)?;
        let way = Mechanism::from_str(way, false)
            .ok()
            .filter(|_| ways.contains(&way.as_str()))
            .ok_or_else(usage)?;
        let pieces = (u64::from(mebibytes) << 20) / piece as u64;
        Ok(Some(Benchmark { mebibytes, work: Work { pieces, piece }, way }))
    }
}

pub(crate) fn run(benchmark: &Benchmark, common: &Common) -> Result<(), Failure> {
    let &Benchmark { mebibytes, work, way } = benchmark;
    common.lock_down(None)?;
    let spawner = common.spawner()?;
    let (producing, producer) = spawner.spawn(&PRODUCER)?;
    let (consuming, consumer) = spawner.spawn(&CONSUMER)?;

    let started = Instant::now();
    let verified = match way {
        Mechanism::Shm | Mechanism::Pool | Mechanism::Ring => {
            let (output, input) = direct(way)?;
            let (sent, verified) = (producer.send(work, output), consumer.verify(work, input));
            sent.wait().and(verified.wait()).map(|bytes| (bytes, None))
        }
        Mechanism::Socket => {
            let (relay, end) = ipc_core::link::<delivering::Producer>()?;
            let (relay, verified) = (relay.open()?, consumer.verify(work, Input::Link(end)));
            let mut copying = producer.copy(work)?;
            let idle = loop {
                match copying.inbox().recv()? {
                    WhileCopying::Piece(bytes) => relay.copied(bytes)?,
                    WhileCopying::Done(next) => break next.replace(copying),
                }
            };
            verified.wait().map(|bytes| (bytes, Some(idle)))
        }
    };
    let seconds = started.elapsed().as_secs_f64();
    let (bytes, _producer) = verified.map_err(|error| explain(&error, [&consuming, &producing]))?;

    let rate = f64::from(mebibytes) / 1024.0 / seconds;
    writeln!(Stdout, "verified {bytes} bytes in {:.1} ms ({rate:.2} GiB/s)", seconds * 1e3)?;
    for (name, id) in [
        ("broker", Some(process::id())),
        ("producer", producing.id()),
        ("consumer", consuming.id()),
    ] {
        if let Some(peak) = id.and_then(peak_memory) {
            writeln!(Stdout, "{name} peak RSS: {peak} KiB")?;
        }
    }
    Ok(())
}

/// Makes a direct channel from producer to consumer. The broker only hands out its two ends.
fn direct(way: Mechanism) -> io::Result<(Output, Input)> {
    if let Mechanism::Ring = way {
        return ring::pair()
            .map(|(write_end, read_end)| (Output::Ring(write_end), Input::Ring(read_end)));
    }
    let (producer, consumer) = ipc_core::link()?;
    Ok((
        if let Mechanism::Pool = way { Output::Pool(producer) } else { Output::Tiles(producer) },
        Input::Link(consumer),
    ))
}

fn explain(error: &ipc_core::Error, children: [&Child; 2]) -> String {
    let ends =
        children.map(|child| format!("the {} {}", child.name(), child.shutdown(roles::EXIT_GRACE)));
    format!("{error}: {}", ends.join(", and "))
}

/// The process's peak resident memory, in KiB.
fn peak_memory(process: u32) -> Option<u64> {
    let status = fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    status
        .lines()
        .find_map(|line| line.strip_prefix("VmHWM:"))?
        .split_whitespace()
        .next()?
        .parse()
        .ok()
}
