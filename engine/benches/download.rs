//! Downloads 1 GiB over loopback with `bulkhead fetch` and with curl, in turn, and compares them.

mod support;

use std::error::Error;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::process::{Command, ExitCode};
use std::time::Instant;

const MEBIBYTES: usize = 1024;
const ROUNDS: usize = 9;

/// The share of curl's rate to reach.
const TARGET: f64 = 0.7;

/// KiB by which all the processes together may grow after the first sixteenth of the body.
const FLAT: u64 = 2048;

struct Run {
    seconds: f64,
    /// The peak resident KiB of the client and its children: early in the body, and at its end.
    memory: [u64; 2],
}

fn main() -> Result<ExitCode, Box<dyn Error>> {
    let (mut ours, mut curls) = (Vec::new(), Vec::new());
    for _ in 0..ROUNDS {
        let bulkhead = env!("CARGO_BIN_EXE_bulkhead");
        ours.push(download(Command::new(bulkhead).args([
            "fetch",
            "--allow-private",
            "127.0.0.1",
        ]))?);
        curls.push(download(Command::new("curl").args(["--silent", "--noproxy", "*"]))?);
    }
    let growth =
        ours.iter().map(|run| run.memory[1].saturating_sub(run.memory[0])).max().unwrap_or(0);
    let [ours, curl] = [("bulkhead", ours), ("curl", curls)].map(|(name, mut runs)| {
        runs.sort_by(|one, other| one.seconds.total_cmp(&other.seconds));
        let Run { seconds, memory: [early, late] } = runs[ROUNDS / 2];
        let rate = MEBIBYTES as f64 / 1024.0 / seconds;
        println!(
            "{name:<9} {rate:.2} GiB/s; peak RSS {early} KiB after 64 MiB, {late} KiB at the end"
        );
        rate
    });
    println!(
        "bulkhead reaches {:.0}% of curl's rate; target {:.0}%",
        ours / curl * 100.0,
        TARGET * 100.0
    );
    println!("its memory grew by at most {growth} KiB; limit {FLAT} KiB");
    Ok(if ours / curl >= TARGET && growth <= FLAT { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// Serves one download to `client`, timed from its start to its exit.
fn download(client: &mut Command) -> Result<Run, Box<dyn Error>> {
    let listener = TcpListener::bind("127.0.0.1:0")?;
    let (chunk, mut memory) = (vec![7; 1 << 20], [0; 2]);
    let started = Instant::now();
    let mut client =
        client.args(["-o", "/dev/null", &format!("http://{}/", listener.local_addr()?)]).spawn()?;

    let (mut stream, _) = listener.accept()?;
    BufReader::new(&stream)
        .lines()
        .map_while(Result::ok)
        .take_while(|line| !line.is_empty())
        .for_each(drop);
    write!(stream, "HTTP/1.1 200 OK\r\nContent-Length: {}\r\n\r\n", MEBIBYTES << 20)?;
    for sent in 0..MEBIBYTES {
        if let Some(mark) = [MEBIBYTES / 16, MEBIBYTES - 1].iter().position(|&mark| mark == sent) {
            memory[mark] = support::tree_memory(client.id(), "status", "VmHWM:");
        }
        stream.write_all(&chunk)?;
    }
    if !client.wait()?.success() {
        return Err("the download failed".into());
    }
    Ok(Run { seconds: started.elapsed().as_secs_f64(), memory })
}
