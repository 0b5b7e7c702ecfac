//! Makes thumbnails with the `png` crate in a sandbox: progress, cancellation, a timeout, and a
//! new worker after a crash.

use std::error::Error;
use std::io::Cursor;
use std::num::NonZeroUsize;
use std::ops::ControlFlow;
use std::time::Duration;

use ipc_core::capability::{SealedBytes, Tile, TileMut, TileSize};
use ipc_core::process::{Failure, Outcome, Pool, Spawner};
use ipc_core::{Protocol, Role, Untrusted};

/// Pixels along each side of a thumbnail.
const SIDE: u32 = 16;

/// The talk between the program and a thumbnailer.
#[derive(Protocol)]
#[protocol(Host, Worker, states(Idle = Host, Working = Worker))]
enum Thumbnail {
    #[step(Idle => Working)]
    Render(SealedBytes),
    #[step(Working)]
    Progress { percent: u32 },
    #[step(Working => Idle)]
    Done(Tile),
    #[step(Working => Idle)]
    GaveUp(Untrusted),
    #[notice(Working)]
    Cancel,
}

static THUMBNAILER: Role<thumbnail::Worker> = Role::new("thumbnailer", work);
ipc_core::register!(THUMBNAILER);

fn work(mut idle: thumbnail::Worker) -> Outcome {
    loop {
        let thumbnail::worker::InIdle::Render(file, mut working) = idle.recv()?;
        idle = match shrink(&file.map()?, &mut working) {
            Ok(tile) => working.done(tile)?,
            Err(error) => working.gave_up(error.to_string().into())?,
        };
    }
}

fn shrink(file: &[u8], host: &mut thumbnail::worker::Working) -> Result<Tile, Box<dyn Error>> {
    // Stand-ins for bugs in a decoder.
    match file {
        b"crash" => panic!("index out of bounds"),
        b"hang" => std::thread::sleep(Duration::MAX),
        _ => {}
    }
    let mut decoder = png::Decoder::new(Cursor::new(file));
    decoder.set_transformations(png::Transformations::normalize_to_color8());
    let mut reader = decoder.read_info()?;
    if reader.info().interlaced {
        return Err("interlaced".into());
    }
    let (width, height) = (reader.info().width as usize, reader.info().height as usize);
    let (side, samples) = (SIDE as usize, reader.output_color_type().0.samples());

    let size = TileSize::new(SIDE, SIDE)?;
    let (mut tile, mut row, mut rows_read) = (TileMut::new(size), Vec::new(), 0);
    for (y, line) in tile.pixels_mut().chunks_mut(size.stride()).enumerate() {
        while rows_read <= y * height / side {
            if host.try_recv()?.is_some() {
                return Err("cancelled".into());
            }
            reader.next_row()?.ok_or("too few rows")?.data().clone_into(&mut row);
            rows_read += 1;
        }
        for (x, pixel) in line.chunks_mut(TileSize::PIXEL).enumerate() {
            pixel.copy_from_slice(&match row[x * width / side * samples..][..samples] {
                [red, green, blue, ..] => [red, green, blue, 255],
                [grey, ..] => [grey, grey, grey, 255],
                [] => unreachable!("a pixel has samples"),
            });
        }
        host.progress((y as u32 + 1) * 100 / SIDE)?;
    }
    Ok(tile.seal()?)
}

/// Makes one thumbnail. `watch` hears of progress, and may cancel.
fn render(
    pool: &Pool<thumbnail::Worker>,
    file: &[u8],
    mut watch: impl FnMut(u32) -> ControlFlow<()>,
) -> Result<Result<Tile, Untrusted>, Failure> {
    use thumbnail::host::WhileWorking::{Done, GaveUp, Progress};
    pool.run(|idle| {
        let mut working = idle.render(SealedBytes::new(file))?;
        loop {
            match working.inbox().recv()? {
                Done(tile, next) => return Ok((Ok(tile), next.replace(working))),
                GaveUp(reason, next) => return Ok((Err(reason), next.replace(working))),
                Progress { percent } if watch(percent).is_break() => working.cancel()?,
                Progress { .. } => {}
            }
        }
    })
}

/// A PNG of one colour.
fn orange(width: u32, height: u32) -> Result<Vec<u8>, png::EncodingError> {
    let mut file = Vec::new();
    let mut encoder = png::Encoder::new(&mut file, width, height);
    encoder.set_palette(&[255, 128, 0][..]);
    encoder.set_color(png::ColorType::Indexed);
    encoder.set_filter(png::Filter::NoFilter);
    encoder.write_header()?.write_image_data(&vec![0; (width * height) as usize])?;
    Ok(file)
}

fn main() -> Result<(), Box<dyn Error>> {
    let timeout = Duration::from_secs(3);
    let pool = Pool::new(&Spawner::default(), &THUMBNAILER, NonZeroUsize::MIN, timeout);

    for (name, file, cancels) in [
        ("text.png", b"not an image".to_vec(), false),
        ("tall.png", orange(1, 500_000)?, true),
        ("crash.png", b"crash".to_vec(), false),
        ("hang.png", b"hang".to_vec(), false),
        ("orange.png", orange(64, 48)?, false),
    ] {
        let mut progress = 0;
        let outcome = render(&pool, &file, |percent| {
            progress = percent;
            if cancels { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        });
        match outcome {
            Ok(Ok(tile)) => println!("{name}: {progress}%, {:?}", tile.map()?.pixels().get(..4)),
            Ok(Err(reason)) => println!("{name}: {reason}"),
            Err(failure) => println!("{name}: {failure}"),
        }
    }
    Ok(())
}
