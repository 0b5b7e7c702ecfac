//! Runs one mix from one thread, and decides when a stream has kept it waiting too long.

use std::io;
use std::time::{Duration, Instant};

use contracts::mixing::audio::{InSilent, WhilePlaying};
use contracts::{Sink, mixing, service_links};
use ipc_core::process::Outcome;
use ipc_core::{Endpoint, LinkSet};

use crate::mixer::Mixer;

pub(crate) fn run(broker: mixing::Audio) -> Outcome {
    let InSilent::Start { sink, patience, next: mut broker } = broker.recv()?;
    let mixer = Mixer::new(match sink {
        Sink::File(file) => Box::new(file),
        Sink::Pipe(pipe) => Box::new(pipe),
    });
    let mut mix = Mix { mixer, news: service_links((), &broker)?, patience, held_since: None };

    let broker = loop {
        mix.turn(Mixer::has_backlog)?;
        match broker.inbox().try_recv()? {
            Some(WhilePlaying::Play(ring, reply)) => {
                let ring = ring.open()?;
                // Mix all that was written before this call, since that decides where the new
                // stream starts.
                mix.mixer.advance();
                mix.held_since = None;
                reply.send(mix.mixer.add(ring))?;
            }
            Some(WhilePlaying::Finish(next)) => break next.replace(broker),
            None => {}
        }
    };
    while !mix.mixer.is_empty() {
        broker.check_open()?;
        mix.turn(|_| true)?;
    }
    // Once the link is out of the `LinkSet`, a send blocks until the message has been written.
    drop(mix.news);
    broker.done(mix.mixer.status())?;
    Ok(())
}

struct Mix {
    mixer: Mixer,
    news: LinkSet<()>,
    patience: Duration,
    held_since: Option<Instant>,
}

impl Mix {
    /// Mixes, or else waits. The timeout for a stream with no data runs only while `is_held` says
    /// that the mix is waiting for it.
    fn turn(&mut self, is_held: fn(&Mixer) -> bool) -> io::Result<()> {
        let held_since = self.held_since.take().unwrap_or_else(Instant::now);
        if !self.mixer.advance() {
            self.mixer.watch_those_with_room(&mut self.news)?;
            if !is_held(&self.mixer) {
                return self.news.wait();
            } else if held_since.elapsed() >= self.patience {
                self.mixer.drop_laggards();
            } else {
                self.held_since = Some(held_since);
                return self
                    .news
                    .wait_timeout(self.patience.saturating_sub(held_since.elapsed()))
                    .map(drop);
            }
        }
        self.news.wait_timeout(Duration::ZERO).map(drop)
    }
}
