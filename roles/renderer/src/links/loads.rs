//! A page's requests, many at once. Each that is started is done exactly once, unless all are
//! aborted. `T` is what the caller knows a request by.

use std::collections::{HashMap, VecDeque};
use std::task::Poll;

use contracts::{Headers, LoadError, Loaded, Subrequest, granting, loading};
use data_url::DataUrl;
use http::header::CONTENT_TYPE;
use ipc_core::{Pending, WaitError};
use url::Url;

use super::download::Budget;
use super::granted::{GrantState, Granted};
use super::{CutShort, Download, Hub, Key};

/// A whole response.
pub(crate) struct Fetched {
    /// `None` if it is opaque.
    pub(crate) head: Option<Head>,
    pub(crate) content_type: String,
    pub(crate) bytes: Vec<u8>,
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

/// A request's purpose and URL, and what came of it.
type Done<T> = (T, Url, Result<Fetched, LoadError>);

pub(crate) struct Loads<T> {
    pub(crate) budget: Budget,
    loader: Granted<loading::Client>,
    /// Those that wait for the loader.
    queued: Vec<(T, Subrequest)>,
    active: HashMap<u64, (T, Url, Stage)>,
    done: VecDeque<Done<T>>,
    last_id: u64,
}

impl<T> Loads<T> {
    pub(crate) fn new(budget: u64) -> Self {
        let loader = Granted::new(Key::Loader, granting::Renderer::loader);
        let (queued, active, done) = Default::default();
        Self { budget: Budget::new(budget), loader, queued, active, done, last_id: 0 }
    }

    pub(crate) fn start(&mut self, purpose: T, request: Subrequest, hub: &mut Hub) {
        let outcome = match request.url.scheme() {
            "data" => read_data_url(&request.url).ok_or(LoadError::Network),
            "http" | "https" | "file" if self.budget.is_spent() => Err(LoadError::OverBudget),
            "http" | "https" | "file" => {
                self.queued.push((purpose, request));
                return self.send_queued(hub);
            }
            _ => Err(LoadError::Forbidden),
        };
        self.done.push_back((purpose, request.url, outcome));
    }

    pub(crate) fn send_queued(&mut self, hub: &mut Hub) {
        if self.queued.is_empty() {
            return;
        }
        match self.loader.demand(hub) {
            GrantState::Fresh(loader) | GrantState::Open(loader) => {
                for (purpose, request) in self.queued.drain(..) {
                    let (url, call) = (request.url.clone(), loader.load(request));
                    self.last_id += 1;
                    hub.set.watch(Key::Load(self.last_id), &call);
                    self.active.insert(self.last_id, (purpose, url, Stage::Asked(call)));
                }
            }
            GrantState::Awaited => {}
            GrantState::Refused => {
                let refuse =
                    |(purpose, it): (T, Subrequest)| (purpose, it.url, Err(LoadError::Forbidden));
                self.done.extend(self.queued.drain(..).map(refuse));
            }
        }
    }

    pub(crate) fn advance(&mut self, id: u64, hub: &mut Hub) {
        let Some((purpose, url, stage)) = self.active.remove(&id) else { return };
        let next = match stage {
            Stage::Asked(call) => match call.try_wait() {
                Ok(answer) => answer.and_then(|loaded| begin_reading(loaded, id, hub)),
                Err(WaitError::TimedOut(call)) => Ok(Stage::Asked(call)),
                Err(WaitError::Failed(_)) => Err(LoadError::Network),
            },
            Stage::Reading(fetched, mut download) => match download.read(&mut self.budget) {
                Poll::Pending => Ok(Stage::Reading(fetched, download)),
                Poll::Ready(Ok(())) => {
                    let fetched = Fetched { bytes: download.into_bytes(), ..*fetched };
                    return self.done.push_back((purpose, url, Ok(fetched)));
                }
                Poll::Ready(Err(CutShort::OverBudget(_) | CutShort::TooLarge)) => {
                    Err(LoadError::OverBudget)
                }
                Poll::Ready(Err(_)) => Err(LoadError::Network),
            },
        };
        match next {
            Ok(stage) => drop(self.active.insert(id, (purpose, url, stage))),
            Err(error) => self.done.push_back((purpose, url, Err(error))),
        }
    }

    pub(crate) fn next_done(&mut self) -> Option<Done<T>> {
        self.done.pop_front()
    }

    /// Those of the requests that are under way.
    pub(crate) fn purposes(&self) -> impl Iterator<Item = &T> {
        self.queued.iter().map(|load| &load.0).chain(self.active.values().map(|load| &load.0))
    }

    pub(crate) fn abort(&mut self) {
        self.queued.clear();
        self.active.clear();
    }
}

fn begin_reading(loaded: Loaded, id: u64, hub: &mut Hub) -> Result<Stage, LoadError> {
    let (head, content_type, body) = match loaded {
        Loaded::Opaque(opaque) => (None, opaque.content_type.as_raw().to_owned(), opaque.body),
        Loaded::Readable(response) => {
            let content_type = response.headers.get(CONTENT_TYPE).map(|value| value.as_bytes());
            let content_type = String::from_utf8_lossy(content_type.unwrap_or_default()).into();
            let (url, status) = (response.url.into(), response.status);
            (Some(Head { url, status, headers: response.headers }), content_type, response.body)
        }
    };
    let download = Download::open(body, Key::Load(id), &mut hub.set);
    let fetched = Box::new(Fetched { head, content_type, bytes: Vec::new() });
    Ok(Stage::Reading(fetched, download.map_err(|_| LoadError::Network)?.into()))
}

fn read_data_url(url: &Url) -> Option<Fetched> {
    let data = DataUrl::process(url.as_str()).ok()?;
    let content_type = data.mime_type().to_string();
    let mut headers = Headers::default();
    headers.extend(content_type.parse().map(|value| (CONTENT_TYPE, value)));
    let head = Head { url: url.clone(), status: 200, headers };
    Some(Fetched { head: Some(head), content_type, bytes: data.decode_to_vec().ok()?.0 })
}
