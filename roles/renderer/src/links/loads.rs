//! A page's requests, many at once. Each that is started is done exactly once, unless all are
//! aborted. `T` is what the caller knows a request by.

use std::collections::{HashMap, VecDeque};
use std::task::Poll;

use contracts::{
    Body, ContentType, Destination, Headers, LoadError, Loaded, Opaque, Response, Subrequest,
    granting, loading,
};
use data_url::DataUrl;
use http::header::CONTENT_TYPE;
use ipc_core::{Limits, Pending, TryError};
use url::Url;

use super::download::Budget;
use super::granted::{GrantState, Granted};
use super::integrity::Integrity;
use super::{CutShort, Download, Hub, Key};

/// A whole response.
#[derive(Default)]
pub(crate) struct Fetched {
    pub(crate) exposure: Exposure,
    pub(crate) content_type: ContentType,
    pub(crate) bytes: Vec<u8>,
}

/// What a page may know of a response besides its body.
#[derive(Default)]
pub(crate) enum Exposure {
    Readable(Head),
    /// For a stylesheet of another origin, what its URLs resolve against.
    OpaqueWithBase(Url),
    #[default]
    Opaque,
    /// It is a redirect that was not followed, and has no body.
    Redirect,
}

impl Fetched {
    /// `None` unless the page may read it.
    pub(crate) fn head(&self) -> Option<&Head> {
        if let Exposure::Readable(head) = &self.exposure { Some(head) } else { None }
    }

    /// Where it ended up, if the page may know.
    pub(crate) fn base(&self) -> Option<&Url> {
        match &self.exposure {
            Exposure::Readable(Head { url, .. }) | Exposure::OpaqueWithBase(url) => Some(url),
            Exposure::Opaque | Exposure::Redirect => None,
        }
    }
}

/// What a page may know of a response that it may read.
pub(crate) struct Head {
    /// After redirects.
    pub(crate) url: Url,
    pub(crate) status: u16,
    pub(crate) headers: Headers,
}

enum Stage {
    Asked(Pending<Result<Loaded, LoadError>>),
    Reading(Box<Fetched>, Box<Download>),
}

/// The parts of a request that are needed to check its response.
struct Load<T> {
    purpose: T,
    url: Url,
    destination: Destination,
    integrity: Option<Integrity>,
}

/// A request's purpose and URL, and what came of it.
type Done<T> = (T, Url, Result<Fetched, LoadError>);

impl<T> Load<T> {
    fn new(purpose: T, request: &Subrequest) -> Self {
        let integrity = Integrity::parse(&request.integrity);
        Self { purpose, url: request.url.clone(), destination: request.destination, integrity }
    }

    fn finish(self, outcome: Result<Fetched, LoadError>) -> Done<T> {
        let outcome = outcome.and_then(|fetched| self.check(&fetched).map(|()| fetched));
        (self.purpose, self.url, outcome)
    }

    fn check(&self, fetched: &Fetched) -> Result<(), LoadError> {
        let status = fetched.head().map(|head| head.status);
        if let Some(status @ (..200 | 300..)) = status
            && self.destination != Destination::Other
        {
            return Err(LoadError::Status(status));
        }
        let is_allowed = match self.destination {
            Destination::Script => fetched.content_type.allows_script(),
            // A file has no type but its name.
            Destination::Module if self.url.scheme() == "file" => {
                [".js", ".mjs"].iter().any(|ending| self.url.path().ends_with(ending))
            }
            Destination::Module => fetched.content_type.is_javascript(),
            Destination::Style | Destination::Other => true,
        };
        if !is_allowed {
            return Err(LoadError::WrongType);
        }
        // An opaque response always fails the check, or a page could use digests to guess another
        // origin's bytes.
        let may_compare = status.is_some() || self.url.scheme() == "file";
        match &self.integrity {
            Some(it) if !(may_compare && it.matches(&fetched.bytes)) => Err(LoadError::Integrity),
            _ => Ok(()),
        }
    }
}

pub(crate) struct Loads<T> {
    pub(crate) budget: Budget,
    loader: Granted<loading::Client>,
    /// Those that wait for the loader.
    queued: Vec<(Load<T>, Subrequest)>,
    active: HashMap<u64, (Load<T>, Stage)>,
    done: VecDeque<Done<T>>,
    last_id: u64,
}

impl<T> Loads<T> {
    pub(crate) fn new(budget: u64) -> Self {
        let loader = Granted::new(Key::Loader, granting::Renderer::loader, Limits::default());
        Self {
            budget: Budget::new(budget),
            loader,
            queued: Vec::new(),
            active: HashMap::new(),
            done: VecDeque::new(),
            last_id: 0,
        }
    }

    pub(crate) fn start(&mut self, purpose: T, request: Subrequest, hub: &mut Hub) {
        let load = Load::new(purpose, &request);
        let outcome = match request.url.scheme() {
            "data" => read_data_url(&request.url).ok_or(LoadError::Network),
            "http" | "https" | "file" if self.budget.is_spent() => Err(LoadError::OverBudget),
            "http" | "https" | "file" => {
                self.queued.push((load, request));
                return self.send_queued(hub);
            }
            _ => Err(LoadError::Forbidden),
        };
        self.done.push_back(load.finish(outcome));
    }

    pub(crate) fn send_queued(&mut self, hub: &mut Hub) {
        if self.queued.is_empty() {
            return;
        }
        match self.loader.demand(hub) {
            GrantState::Open(loader) => {
                for (load, request) in self.queued.drain(..) {
                    let call = loader.load(request);
                    self.last_id += 1;
                    hub.set.watch(Key::Load(self.last_id), &call);
                    self.active.insert(self.last_id, (load, Stage::Asked(call)));
                }
            }
            GrantState::Awaited => {}
            GrantState::Refused => {
                let refuse = |(load, _): (Load<T>, _)| load.finish(Err(LoadError::Forbidden));
                self.done.extend(self.queued.drain(..).map(refuse));
            }
        }
    }

    pub(crate) fn advance(&mut self, id: u64, hub: &mut Hub) {
        let Some((load, stage)) = self.active.remove(&id) else { return };
        let next = match stage {
            Stage::Asked(call) => match call.try_wait() {
                Ok(answer) => answer.and_then(|loaded| begin_reading(loaded, id, hub)),
                Err(TryError::Again(call, _)) => Ok(Stage::Asked(call)),
                Err(TryError::Failed(_)) => Err(LoadError::Network),
            },
            Stage::Reading(fetched, mut download) => match download.read(&mut self.budget) {
                Poll::Pending => Ok(Stage::Reading(fetched, download)),
                Poll::Ready(Ok(())) => {
                    let fetched = Fetched { bytes: download.into_bytes(), ..*fetched };
                    return self.done.push_back(load.finish(Ok(fetched)));
                }
                Poll::Ready(Err(CutShort::OverBudget(_))) => Err(LoadError::OverBudget),
                Poll::Ready(Err(CutShort::TooLarge)) => Err(LoadError::TooLarge),
                Poll::Ready(Err(_)) => Err(LoadError::Network),
            },
        };
        match next {
            Ok(stage) => drop(self.active.insert(id, (load, stage))),
            Err(error) => self.done.push_back(load.finish(Err(error))),
        }
    }

    pub(crate) fn next_done(&mut self) -> Option<Done<T>> {
        self.done.pop_front()
    }

    /// The purposes of the requests that are under way.
    pub(crate) fn purposes(&self) -> impl Iterator<Item = &T> {
        let queued = self.queued.iter().map(|(load, _)| load);
        queued.chain(self.active.values().map(|(load, _)| load)).map(|load| &load.purpose)
    }

    /// Whether any request has been sent to a server, and is not done.
    pub(crate) fn awaits_a_server(&self) -> bool {
        self.active.values().any(|(load, _)| load.url.scheme() != "file")
    }

    pub(crate) fn abort(&mut self) {
        self.queued.clear();
        self.active.clear();
    }
}

fn begin_reading(loaded: Loaded, id: u64, hub: &mut Hub) -> Result<Stage, LoadError> {
    let (exposure, content_type, body) = match loaded {
        Loaded::Opaque(Opaque { content_type, base, body }) => {
            (base.map_or(Exposure::Opaque, Exposure::OpaqueWithBase), content_type, body)
        }
        Loaded::Readable(Response { url, status, headers, body, .. }) => {
            let content_type = ContentType::of(&headers);
            (Exposure::Readable(Head { url: url.into(), status, headers }), content_type, body)
        }
        Loaded::Redirect => (Exposure::Redirect, ContentType::default(), Body::Inline(Vec::new())),
    };
    let download = Download::open(body, Key::Load(id), &mut hub.set);
    let fetched = Box::new(Fetched { exposure, content_type, bytes: Vec::new() });
    Ok(Stage::Reading(fetched, download.map_err(|_| LoadError::Network)?.into()))
}

fn read_data_url(url: &Url) -> Option<Fetched> {
    let data = DataUrl::process(url.as_str()).ok()?;
    let content_type = data.mime_type().to_string();
    let mut headers = Headers::default();
    headers.extend(content_type.parse().map(|value| (CONTENT_TYPE, value)));
    let head = Head { url: url.clone(), status: 200, headers };
    let content_type = ContentType::parse(content_type);
    Some(Fetched {
        exposure: Exposure::Readable(head),
        content_type,
        bytes: data.decode_to_vec().ok()?.0,
    })
}
