//! The benchmarks' producer and consumer, under the baseline policy.

use std::error::Error;
use std::io::{Read, Write};
use std::time::Duration;

use contracts::STALL_TIMEOUT;
use ipc_core::capability::{Tile, TileMut, TileSize, ring, swapchain};
use ipc_core::process::{AnyRole, Outcome};
use ipc_core::{Message, Protocol, Role, Unconnected};

use super::pattern;

/// 1 MiB.
pub(super) const TILE: TileSize = match TileSize::new(512, 512) {
    Ok(size) => size,
    Err(_) => unreachable!(),
};

/// Bytes in one write to a stream, and in one copy out of a pool.
pub(super) const CHUNK: usize = 64 << 10;

/// How long a role that failed has to exit, and so say why.
pub(super) const EXIT_GRACE: Duration = Duration::from_secs(1);

pub(super) static PRODUCER: Role<producing::Producer> = Role::new("producer", produce);
pub(super) static CONSUMER: Role<consuming::Server> = Role::new("consumer", consume);
pub(crate) static ROLES: &[&dyn AnyRole] = &[&PRODUCER, &CONSUMER];

#[derive(Clone, Copy, Message)]
pub(super) struct Work {
    pub pieces: u64,
    /// Bytes in each.
    pub piece: usize,
}

impl Work {
    fn offsets(self) -> impl Iterator<Item = u64> {
        (0..self.pieces).map(move |index| index * self.piece as u64)
    }
}

#[derive(Message)]
pub(super) enum Output {
    Tiles(Unconnected<delivering::Producer>),
    Pool(Unconnected<delivering::Producer>),
    Ring(ring::WriteEnd),
}

#[derive(Message)]
pub(super) enum Input {
    Link(Unconnected<delivering::Consumer>),
    Ring(ring::ReadEnd),
}

#[derive(Protocol)]
#[protocol(Broker, Producer, states(Idle = Broker, Copying = Producer))]
pub(super) enum Producing {
    #[call(Idle)]
    Send(Work, Output),
    #[step(Idle => Copying)]
    Copy(Work),
    #[step(Copying)]
    Piece(Vec<u8>),
    #[step(Copying => Idle)]
    Done,
}

#[derive(Protocol)]
pub(super) enum Consuming {
    /// Answers with the number of bytes that it checked.
    #[call(reply = u64)]
    Verify(Work, Input),
}

#[derive(Protocol)]
#[protocol(Producer, Consumer)]
pub(super) enum Delivering {
    /// A call, so that the producer can keep few tiles in flight.
    #[call]
    Sealed(Tile),
    #[step]
    Pooled(swapchain::ViewEnd),
    #[step]
    Copied(Vec<u8>),
}

fn produce(mut idle: producing::Producer) -> Outcome {
    use producing::producer::InIdle;
    loop {
        idle = match idle.recv()? {
            InIdle::Send(work, output, reply, idle) => {
                send(work, output)?;
                reply.send(())?;
                idle
            }
            InIdle::Copy(work, copying) => {
                for offset in work.offsets() {
                    let mut bytes = vec![0; work.piece];
                    pattern::fill(offset, &mut bytes);
                    copying.piece(bytes)?;
                }
                copying.done()?
            }
        };
    }
}

fn send(work: Work, output: Output) -> Outcome {
    match output {
        Output::Tiles(link) => {
            let (link, mut before) = (link.open()?, None);
            for offset in work.offsets() {
                let mut tile = TileMut::new(TILE);
                pattern::fill(offset, tile.pixels_mut());
                before
                    .replace(link.sealed(tile.seal()?))
                    .map(ipc_core::Pending::wait)
                    .transpose()?;
            }
            before.map(ipc_core::Pending::wait).transpose()?;
        }
        Output::Pool(link) => {
            let (mut painter, view_end) = swapchain::pair(TILE, 2)?;
            link.open()?.pooled(view_end)?;
            for offset in work.offsets() {
                let mut canvas = painter.acquire()?;
                pattern::fill(offset, canvas.pixels_mut());
                canvas.present(&[TILE.into()])?;
            }
        }
        Output::Ring(end) => {
            let (mut writer, mut bytes) = (end.open()?, vec![0; work.piece]);
            writer.set_stall_timeout(Some(STALL_TIMEOUT));
            for offset in work.offsets() {
                pattern::fill(offset, &mut bytes);
                writer.write_all(&bytes)?;
            }
            writer.finish();
        }
    }
    Ok(())
}

fn consume(mut broker: consuming::Server) -> Outcome {
    loop {
        let consuming::server::InOpen::Verify(work, input, reply) = broker.recv()?;
        reply.send(verify(work, input)?)?;
    }
}

fn verify(work: Work, input: Input) -> Result<u64, Box<dyn Error + Send + Sync>> {
    use delivering::consumer::InOpen;
    let (total, mut checked, mut chunk) = (work.pieces * work.piece as u64, 0, vec![0; CHUNK]);
    let mut link = match input {
        Input::Link(link) => link.open()?,
        Input::Ring(end) => {
            let mut reader = end.open()?;
            reader.set_stall_timeout(Some(STALL_TIMEOUT));
            while checked < total {
                reader.read_exact(&mut chunk)?;
                checked = pattern::check(checked, &chunk)?;
            }
            return Ok(checked);
        }
    };
    while checked < total {
        match link.recv()? {
            InOpen::Copied(bytes) => checked = pattern::check(checked, &bytes)?,
            InOpen::Sealed(tile, reply) => {
                checked = pattern::check(checked, tile.map()?.pixels())?;
                reply.send(())?;
            }
            InOpen::Pooled(end) => {
                let mut viewer = end.open()?;
                for _ in 0..work.pieces {
                    let frame = viewer.recv()?;
                    for offset in (0..frame.size().bytes()).step_by(CHUNK) {
                        frame.copy_to(offset, &mut chunk);
                        checked = pattern::check(checked, &chunk)?;
                    }
                }
            }
        }
    }
    Ok(checked)
}
