//! A tokio server on loopback that hands each line to a bounded pool of sandboxed workers.

use std::error::Error;
use std::num::NonZeroUsize;
use std::sync::Arc;
use std::time::Duration;

use ipc_core::process::{Pool, Spawner};
use ipc_core::{Function, Role};
use tokio::io::{self, AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};

const WORKERS: NonZeroUsize = NonZeroUsize::new(2).unwrap();

/// Bytes in a request.
const MAX_LINE: u64 = 1024;

type Divide = Function<String, Option<u64>>;

static DIVIDER: Role<Divide> = Role::function("divider", divide);
ipc_core::register!(DIVIDER);

/// Has two bugs: it panics on `1/0`, and never finishes `0/0`.
fn divide(line: String) -> Option<u64> {
    let (top, bottom) = line.trim().split_once('/')?;
    let (top, bottom): (u64, u64) = (top.parse().ok()?, bottom.parse().ok()?);
    if (top, bottom) == (0, 0) {
        std::thread::sleep(Duration::MAX);
    }
    Some(top / bottom)
}

async fn serve(listener: TcpListener, pool: Arc<Pool<Divide>>) -> io::Result<()> {
    loop {
        tokio::spawn(answer(listener.accept().await?.0, pool.clone()));
    }
}

async fn answer(mut client: TcpStream, pool: Arc<Pool<Divide>>) -> io::Result<()> {
    let mut line = String::new();
    BufReader::new((&mut client).take(MAX_LINE)).read_line(&mut line).await?;
    let answer = match pool.call_async(|divider| divider.call(line)).await {
        Ok(Some(quotient)) => quotient.to_string(),
        Ok(None) => "not a fraction".into(),
        Err(failure) => failure.to_string(),
    };
    client.write_all(answer.as_bytes()).await
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    let pool = Pool::new(&Spawner::default(), &DIVIDER, WORKERS, Duration::from_secs(3));
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    let address = listener.local_addr()?;
    tokio::spawn(serve(listener, pool.into()));

    // All are sent before any is read, so they compete for the workers.
    let mut clients = Vec::new();
    for request in ["0/0", "1/0", "84/2", "half", "9/3"] {
        let mut client = TcpStream::connect(address).await?;
        client.write_all(format!("{request}\n").as_bytes()).await?;
        clients.push((request, client));
    }
    for (request, mut client) in clients {
        let mut answer = String::new();
        client.read_to_string(&mut answer).await?;
        println!("{request}: {answer}");
    }
    Ok(())
}
