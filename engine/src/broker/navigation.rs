//! Fetches or opens a document, and hands it to a renderer. The broker never reads its bytes.

use std::io::{self, Cursor};
use std::path::PathBuf;

use contracts::{
    Body, ContentType, Document, FetchError, Headers, INLINE_LIMIT, Identity, Method, Request,
    Response, WebUrl, Zone, fetching, link_limits, rendering,
};
use http::HeaderValue;
use http::header::{ACCEPT, CONTENT_TYPE, REFRESH};
use ipc_core::capability::ring;
use ipc_core::process::Child;
use ipc_core::{Endpoint, Pending, TryError, Untrusted};
use url::Url;

use super::grants::DocumentSource;
use super::page::Page;
use super::planner::{DocumentId, Fetch, Target, Update, View, no_origin};
use super::{Broker, Key};
use crate::config::EmbeddersHeaders;
use crate::fetch::checked_status;
use crate::local::LocalPage;
use crate::services::ServiceKind;
use crate::{Error, Link, Location, Source, Upload};

pub(super) enum Navigation {
    /// A worker is getting a link to net, or opening a local file.
    Opening,
    Asked {
        zone: Zone,
        headers: EmbeddersHeaders,
        response: Pending<Result<Response<ring::ReadEnd>, FetchError>>,
        net: Child,
    },
    Arrived(Contents),
    Spawned(Contents, Child, rendering::Broker),
}

pub(super) struct Contents {
    content_type: ContentType,
    refresh: String,
    body: Body,
    source: DocumentSource,
    was_posted: bool,
}

type Arrival = Result<(Location, Contents), Error>;

impl Broker {
    pub(super) fn fetch(&mut self, id: DocumentId, fetch: Fetch) {
        match fetch.target.clone() {
            Target::Source(Source::Url(url) | Source::Link(Link { url, .. })) => {
                self.request(id, url, fetch);
                self.start_page_services();
            }
            Target::Source(Source::Html(html)) => {
                self.arrive(id, given(html, without_origin(fetch)))
            }
            Target::Source(Source::File(path)) => {
                let web = fetch.web_resources.then(|| without_origin(fetch));
                self.open_local(id, path.clone(), web, move || LocalPage::open(&path));
            }
            Target::Neighbour { from, url } => {
                self.open_local(id, url.path().into(), None, move || LocalPage::follow(&from, url));
            }
        }
    }

    /// Every page needs these, so they start as soon as one is likely to come.
    fn start_page_services(&mut self) {
        for kind in [ServiceKind::Zygote, ServiceKind::Font, ServiceKind::Gpu] {
            if !self.io.workers.has_run(kind) {
                self.io.workers.start(kind);
            }
        }
    }

    /// A filesystem may block an open for ever, so each page is opened on a thread of its own. If
    /// `web` is given, the page loads its resources from there, and not from its directory.
    fn open_local(
        &mut self,
        id: DocumentId,
        path: PathBuf,
        web: Option<DocumentSource>,
        open: impl FnOnce() -> io::Result<LocalPage> + Send + 'static,
    ) {
        self.navigations.insert(id, Navigation::Opening);
        let started = self.io.workers.run_detached(
            || open().and_then(|page| local(page, web)).map_err(|error| Error::Open(path, error)),
            move |broker, arrival| {
                if broker.navigations.contains_key(&id) {
                    broker.arrive(id, arrival);
                }
            },
        );
        if let Err(error) = started {
            self.arrive(id, Err(error.into()));
        }
    }

    fn request(&mut self, id: DocumentId, url: WebUrl, fetch: Fetch) {
        self.navigations.insert(id, Navigation::Opening);
        let zone = fetch.zone.clone();
        self.io.workers.run(
            ServiceKind::Net,
            |services| {
                services.net().and_then(|net| Ok((net.new_fetcher(zone)?, net.child.clone())))
            },
            move |broker, connected| {
                if broker.navigations.contains_key(&id)
                    && let Err(error) =
                        connected.and_then(|(link, net)| broker.ask(id, url, fetch, &link, net))
                {
                    broker.arrive(id, Err(error));
                }
            },
        );
    }

    fn ask(
        &mut self,
        id: DocumentId,
        url: WebUrl,
        fetch: Fetch,
        link: &fetching::Client,
        net: Child,
    ) -> Result<(), Error> {
        let Fetch { zone, initiator, post, timeout, headers: embedders, .. } = fetch;
        let added = embedders.for_request(&url.origin(), initiator.as_ref());
        // The planner stops the page at its timeout. Net gets a longer one, as a backstop.
        let timeout = timeout.saturating_add(self.io.bounds.hang);
        let (method, headers) = <(Method, Headers)>::default();
        let mut request = Request { url, method, headers, body: None, timeout };
        request.headers.insert(ACCEPT, HeaderValue::from_static("text/html,*/*;q=0.8"));
        if let Some((content_type, data)) = post {
            request.headers.insert(CONTENT_TYPE, form_type(&content_type)?);
            (request.method, request.body) = (Method(http::Method::POST), Some(Body::Inline(data)));
        }
        link.set_limits(link_limits());
        self.io.set.insert(Key::Quiet, link)?;
        let response = link.navigate(request, initiator, added);
        self.io.set.watch(Key::Response(id), &response);
        self.navigations.insert(id, Navigation::Asked { zone, headers: embedders, response, net });
        Ok(())
    }

    pub(super) fn take_response(&mut self, id: DocumentId) {
        let Some(Navigation::Asked { zone, headers, response, net }) = self.navigations.remove(&id)
        else {
            return;
        };
        match response.try_wait() {
            Ok(response) => self
                .arrive(id, response.map_err(Error::from).and_then(|it| web(it, zone, &headers))),
            Err(TryError::Failed(ipc_core::Error::Encode(_))) => {
                let error = FetchError::failed("the URL and the headers are too large to send");
                self.arrive(id, Err(error.into()));
            }
            Err(error) => self.io.workers.run(
                ServiceKind::Net,
                move |_| Ok(Error::from_link(error, &net)),
                move |broker, (Ok(error) | Err(error))| broker.arrive(id, Err(error)),
            ),
        }
    }

    fn arrive(&mut self, id: DocumentId, arrival: Arrival) {
        let update = arrival.map_or_else(Update::Failed, |(location, contents)| {
            self.start_page_services();
            let was_posted = contents.was_posted;
            self.navigations.insert(id, Navigation::Arrived(contents));
            Update::Arrived { location, was_posted }
        });
        self.planner.update(id, update);
    }

    pub(super) fn spawn(&mut self, id: DocumentId) {
        self.io.workers.run(
            ServiceKind::Zygote,
            |services| services.fork(|zygote| zygote.spawn(&renderer::ROLE)),
            move |broker, spawned| match (spawned, broker.navigations.remove(&id)) {
                (Ok((child, link)), Some(Navigation::Arrived(contents))) => {
                    broker.navigations.insert(id, Navigation::Spawned(contents, child, link));
                    broker.planner.update(id, Update::Spawned);
                }
                (Ok((child, _)), _) => broker.kill_child(child),
                (Err(error), _) => broker.planner.update(id, Update::Failed(error)),
            },
        );
    }

    pub(super) fn load(&mut self, id: DocumentId, view: View) {
        let Some(Navigation::Spawned(contents, child, link)) = self.navigations.remove(&id) else {
            return;
        };
        let Contents { content_type, refresh, body, source, .. } = contents;
        let View { url, viewport, framing, scroll, scripts, presentation } = view;
        let budget = self.io.bounds.download;
        let document = Document {
            url,
            content_type,
            refresh,
            body,
            viewport,
            framing,
            scroll,
            scripts,
            presentation: presentation.into(),
            budget,
        };
        match Page::open(id, child.clone(), link, document, source, &mut self.io) {
            Ok(page) => drop(self.pages.insert(id, page)),
            Err(error) => {
                self.kill_child(child);
                self.planner.update(id, Update::Failed(error));
            }
        }
    }
}

fn web(response: Response<ring::ReadEnd>, zone: Zone, embedders: &EmbeddersHeaders) -> Arrival {
    let Response { url, method, status, headers, body, .. } = response;
    let body = Body::Stream(body);
    // The renderer is bound to the origin that the redirects ended at.
    let origin = url.origin();
    let content_type = ContentType::of(&headers);
    if content_type.is_attachment {
        let reason = "the server sent it as an attachment; to save it, use `bulkhead fetch`";
        return Err(Error::Document(reason.into()));
    }
    let refresh = headers.get(REFRESH).map_or(&[][..], HeaderValue::as_bytes);
    let refresh = String::from_utf8_lossy(refresh).into_owned();
    let (url, status) = (url.without_credentials().into(), Some(checked_status(status)?));
    let source = DocumentSource::Web(
        Identity { zone, origin: origin.clone() },
        embedders.for_request(&origin, None),
    );
    Ok((
        Location { url, origin: Some(origin), status },
        Contents {
            content_type,
            refresh,
            body,
            source,
            was_posted: method.0 == http::Method::POST,
        },
    ))
}

/// How a page that is not from the web loads from it.
fn without_origin(Fetch { zone, headers, .. }: Fetch) -> DocumentSource {
    DocumentSource::Given(Identity { zone, origin: no_origin() }, headers.for_any_origin())
}

fn local(page: LocalPage, web: Option<DocumentSource>) -> io::Result<(Location, Contents)> {
    let LocalPage { site, url, contents } = page;
    let source = match web {
        Some(source) => source,
        None => DocumentSource::Local(site.serve()?),
    };
    let body = Body::File(contents);
    let contents = Contents {
        content_type: ContentType::default(),
        refresh: String::new(),
        body,
        source,
        was_posted: false,
    };
    Ok((Location { url, origin: None, status: None }, contents))
}

fn given(html: std::sync::Arc<[u8]>, source: DocumentSource) -> Arrival {
    let body = match html.len() {
        ..=INLINE_LIMIT => Body::Inline(html.to_vec()),
        _ => Upload::Reader(Box::new(Cursor::new(html))).start()?,
    };
    let url = Url::parse("about:blank").expect("it is a URL");
    let contents = Contents {
        content_type: ContentType::parse("text/html"),
        refresh: String::new(),
        body,
        source,
        was_posted: false,
    };
    Ok((Location { url, origin: None, status: None }, contents))
}

/// Accepts only the three content types of HTML forms. With any other, a renderer could send a
/// cross-origin request that CORS allows only after a preflight.
fn form_type(content_type: &Untrusted) -> Result<HeaderValue, Error> {
    const TYPES: [&str; 3] =
        ["application/x-www-form-urlencoded", "multipart/form-data", "text/plain"];
    let text = content_type.as_raw();
    let is_form = TYPES.iter().any(|form| ContentType::parse(text).is(form)) && !text.contains(',');
    let value = HeaderValue::try_from(text).ok().filter(|_| is_form);
    value.ok_or(Error::Misbehaved("renderer", "a form with an invalid Content-Type"))
}
