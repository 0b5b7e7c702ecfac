//! Reads a document and its subresources, many at once, until they end or the broker says hurry.

use std::collections::HashMap;
use std::io::{self, Read};

use blitz_traits::net::Url;
use contracts::rendering::renderer::{InLoading, Loading};
use contracts::{Body, LoadError, Loaded, Subrequest, loading};
use ipc_core::capability::ring;
use ipc_core::{LinkSet, Pending};

use crate::Failure;
use crate::page::Request;

/// Bytes that one page may download in all.
const BUDGET: usize = 128 << 20;

/// Bytes in one read.
const CHUNK: usize = 64 << 10;

#[derive(Clone, Copy)]
enum Key {
    Broker,
    Loader,
    Download(u64),
}

enum Source {
    Asked(Pending<Result<Loaded, LoadError>>),
    Streaming(ring::Reader),
}

/// The bytes of a download, or of as much as had come when time ran out.
type Outcome = Result<Vec<u8>, Failure>;

pub(crate) struct Downloads<'a> {
    broker: &'a mut Loading,
    loader: loading::Client,
    set: LinkSet<Key>,
    active: HashMap<u64, (Source, Vec<u8>)>,
    done: HashMap<u64, Outcome>,
    last_id: u64,
    budget: usize,
    is_hurried: bool,
}

impl<'a> Downloads<'a> {
    pub(crate) fn new(broker: &'a mut Loading, loader: loading::Client) -> io::Result<Self> {
        let mut set = LinkSet::new()?;
        set.insert(Key::Broker, broker)?;
        set.insert(Key::Loader, &loader)?;
        let (active, done) = Default::default();
        Ok(Self {
            broker,
            loader,
            set,
            active,
            done,
            last_id: 0,
            budget: BUDGET,
            is_hurried: false,
        })
    }

    pub(crate) fn is_hurried(&self) -> bool {
        self.is_hurried
    }

    /// If time runs out, the part that has arrived is the document.
    pub(crate) fn document(&mut self, body: Body) -> Outcome {
        self.open(0, body)?;
        self.run()?;
        match self.active.remove(&0) {
            Some((_, bytes)) if !bytes.is_empty() => Ok(bytes),
            _ => self
                .done
                .remove(&0)
                .unwrap_or_else(|| Err("timed out before any of it arrived".into())),
        }
    }

    /// Answers every request. One that fails gets no bytes.
    pub(crate) fn subresources(&mut self, requests: Vec<Request>) -> Result<(), Failure> {
        let ids: Vec<_> = requests.iter().map(|request| self.ask(request.url())).collect();
        self.run()?;
        self.active.clear();
        for (request, id) in requests.into_iter().zip(ids) {
            request.answer(self.done.remove(&id).and_then(Result::ok).unwrap_or_default());
        }
        Ok(())
    }

    fn ask(&mut self, url: &Url) -> u64 {
        self.last_id += 1;
        if !self.is_hurried {
            let pending = self.loader.load(Subrequest::embed(url.clone()));
            self.set.watch(Key::Download(self.last_id), &pending);
            self.active.insert(self.last_id, (Source::Asked(pending), Vec::new()));
        }
        self.last_id
    }

    fn run(&mut self) -> Result<(), Failure> {
        while !self.active.is_empty() && !self.is_hurried {
            match self.set.wait()? {
                Key::Broker => self.heed_broker()?,
                // Its closing fails each call that was in flight.
                Key::Loader => {}
                Key::Download(id) => {
                    if let Err(error) = self.advance(id) {
                        self.done.insert(id, Err(error));
                    }
                }
            }
        }
        Ok(())
    }

    fn heed_broker(&mut self) -> Result<(), Failure> {
        match self.broker.try_recv()? {
            Some(InLoading::Hurry) => self.is_hurried = true,
            Some(InLoading::Rebind(loader, reply)) => {
                self.loader = loader.open()?;
                self.set.insert(Key::Loader, &self.loader)?;
                reply.send(())?;
            }
            None => {}
        }
        Ok(())
    }

    fn advance(&mut self, id: u64) -> Result<(), Failure> {
        match self.active.remove(&id) {
            Some((Source::Asked(pending), _)) => match pending.wait()?? {
                Loaded::Readable(response) if (200..300).contains(&response.status) => {
                    self.open(id, response.body)
                }
                Loaded::Readable(response) => {
                    Err(format!("the server answered {}", response.status).into())
                }
                Loaded::Opaque(opaque) => self.open(id, opaque.body),
            },
            Some((Source::Streaming(reader), bytes)) => self.read(id, reader, bytes),
            None => Ok(()),
        }
    }

    fn open(&mut self, id: u64, body: Body) -> Result<(), Failure> {
        match body {
            Body::Stream(end) => {
                let reader = end.open()?;
                self.set.insert_reader(Key::Download(id), &reader)?;
                self.active.insert(id, (Source::Streaming(reader), Vec::new()));
            }
            Body::Inline(bytes) => {
                self.spend(bytes.len())?;
                self.done.insert(id, Ok(bytes));
            }
            Body::File(file) => {
                let mut bytes = Vec::new();
                file.take(self.budget as u64 + 1).read_to_end(&mut bytes)?;
                self.spend(bytes.len())?;
                self.done.insert(id, Ok(bytes));
            }
        }
        Ok(())
    }

    fn read(
        &mut self,
        id: u64,
        mut reader: ring::Reader,
        mut bytes: Vec<u8>,
    ) -> Result<(), Failure> {
        let mut chunk = [0; CHUNK];
        while let Some(length) = reader.try_read(&mut chunk)? {
            if length == 0 {
                self.done.insert(id, Ok(bytes));
                return Ok(());
            }
            self.spend(length)?;
            bytes.extend_from_slice(&chunk[..length]);
        }
        self.active.insert(id, (Source::Streaming(reader), bytes));
        Ok(())
    }

    fn spend(&mut self, bytes: usize) -> Result<(), Failure> {
        let left = self.budget.checked_sub(bytes);
        self.budget =
            left.ok_or_else(|| format!("the page is over its limit of {} MiB", BUDGET >> 20))?;
        Ok(())
    }
}
