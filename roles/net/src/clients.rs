//! Serves each kind of client. The link that a request came on decides the policy, never the request.

use std::sync::Arc;
use std::time::Duration;

use contracts::{
    AddedHeaders, Body, ContentType, CookieError, CookieSource, Destination, FetchError, Fetching,
    Granting, LoadError, Loaded, Method, Mode, Opaque, Origin, Redirects, Request, Response,
    Subrequest, WebUrl, fetching, loading, page_cookies,
};
use ipc_core::{Endpoint, Limits, Unconnected};
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;
use url::Url;

use crate::allowance::Allowance;
use crate::download::{Download, Pump};
use crate::exchange::Unrestricted;
use crate::flight;
use crate::policy::chain::{Cause, Chain, is_redirect};
use crate::policy::http_only;
use crate::policy::page::{self, Exposure, Guard};
use crate::send::Answer;
use crate::upload::Upload;
use crate::zone::Partition;

/// How long one of a page's loads may take.
const LOAD_TIMEOUT: Duration = Duration::from_secs(300);

/// A renderer leaves answers unread while it lays a page out, which on a busy machine takes long.
fn page_limits() -> Limits {
    Limits::default().stall(LOAD_TIMEOUT).unread_descriptors(Granting::UNREAD)
}

pub(crate) async fn serve_fetches(
    partition: Arc<Partition>,
    link: Unconnected<fetching::Server>,
) -> ipc_core::Result<()> {
    let (mut link, slots) = (link.open()?, Arc::new(Semaphore::new(Fetching::LIMIT)));
    loop {
        let call = link.recv_async().await?;
        let zone = partition.clone();
        match call {
            fetching::server::InOpen::Fetch(request, reply) => {
                flight::launch(&partition, slots.clone(), request.timeout, reply, |ended| async {
                    let rules = Unrestricted::Fetch;
                    let (head, download) = fetch(
                        zone,
                        request,
                        AddedHeaders::default(),
                        Cause::Embedder,
                        rules,
                        ended,
                    )
                    .await?;
                    let (body, pump) = download.deliver().await?;
                    Ok((head.with_body(body), pump))
                });
            }
            fetching::server::InOpen::Navigate { request, initiator, headers, reply } => {
                flight::launch(&partition, slots.clone(), request.timeout, reply, |ended| async {
                    let rules =
                        Unrestricted::Navigation(initiator.is_none().then(|| request.url.origin()));
                    let cause = initiator.map_or(Cause::Embedder, Cause::Navigation);
                    let (head, download) =
                        fetch(zone, request, headers, cause, rules, ended).await?;
                    let (body, pump) = download.into_ring()?;
                    Ok((head.with_body(body), Some(pump)))
                });
            }
        }
    }
}

async fn fetch(
    partition: Arc<Partition>,
    request: Request,
    embedders: AddedHeaders,
    cause: Cause,
    mut rules: Unrestricted,
    ended: CancellationToken,
) -> Result<(Response<()>, Download), FetchError> {
    let upload = Upload::open(request.body).map_err(FetchError::failed)?;
    let mut chain = Chain::new(request.url, request.method.0, request.headers, cause);
    chain.add_embedders(embedders);
    let Answer { url, method, version, status, mut headers, body } =
        partition.exchange(chain, upload, &mut rules, &ended).await?;
    http_only::hide(&mut headers);
    let download = Download::open(&headers, body, &partition.shared.budgets).await?;
    Ok((Response { url, method: Method(method), version, status, headers, body: () }, download))
}

pub(crate) async fn serve_loads(
    partition: Arc<Partition>,
    page: Origin,
    embedders: AddedHeaders,
    allowance: Allowance,
    link: Unconnected<loading::Server>,
) -> ipc_core::Result<()> {
    let (mut link, slots) = (link.open()?, Arc::new(Semaphore::new(Fetching::LIMIT)));
    link.set_limits(page_limits());
    loop {
        let loading::server::InOpen::Load(request, reply) = link.recv_async().await?;
        flight::launch(&partition, slots.clone(), LOAD_TIMEOUT, reply, |ended| {
            load(
                partition.clone(),
                page.clone(),
                embedders.clone(),
                allowance.clone(),
                request,
                ended,
            )
        });
    }
}

async fn load(
    partition: Arc<Partition>,
    page: Origin,
    mut embedders: AddedHeaders,
    allowance: Allowance,
    request: Subrequest,
    ended: CancellationToken,
) -> Result<(Loaded, Option<Pump>), LoadError> {
    allowance.check()?;
    let Subrequest {
        url,
        method,
        mut headers,
        body,
        mode,
        credentials,
        destination,
        redirects,
        ..
    } = request;
    let url = WebUrl::try_from(url).map_err(|_| LoadError::Forbidden)?;
    // A page must not learn whether another origin redirects, unless CORS allows it.
    if mode == Mode::NoCors && redirects != Redirects::Follow && url.origin() != page {
        return Err(LoadError::Forbidden);
    }
    let mut guard = Guard::new(page.clone(), mode, credentials, &method.0, &mut headers)?;
    let upload = Upload::open(body).map_err(FetchError::failed)?;
    if url.origin() != page {
        embedders.private.clear();
    }
    let mut chain = Chain::new(url, method.0, headers, Cause::Load(page));
    chain.add_embedders(embedders);
    chain.follows_redirects = redirects == Redirects::Follow;
    let Answer { url, method, version, status, headers, body } =
        partition.exchange(chain, upload, &mut guard, &ended).await?;
    match redirects {
        Redirects::Error if is_redirect(status) => return Err(LoadError::Network),
        Redirects::Manual if is_redirect(status) => return Ok((Loaded::Redirect, None)),
        _ => {}
    }

    let mut download = Download::open(&headers, body, &partition.shared.budgets).await?;
    let exposure = guard.expose(headers.clone());
    if matches!(exposure, Exposure::Opaque)
        && !page::is_embeddable(status, &headers, &download.peek(page::SNIFF_LENGTH).await?)
    {
        return Err(LoadError::Blocked);
    }
    let (body, pump) = download.deliver().await?;
    let body = Body::from(body);
    if let Body::Inline(bytes) = &body {
        allowance.spend(bytes.len())?;
    }
    let loaded = match exposure {
        Exposure::Readable(headers) => Loaded::Readable(Response {
            url,
            method: Method(method),
            version,
            status,
            headers,
            body,
        }),
        Exposure::Opaque => {
            let content_type = ContentType::of(&headers);
            let is_style = destination == Destination::Style && content_type.is("text/css");
            let base = is_style.then(|| without_query(url.into()));
            Loaded::Opaque(Opaque { content_type, base, body })
        }
    };
    Ok((loaded, pump.map(|pump| pump.within(allowance))))
}

/// The query of a redirect's target is where another origin would put a token.
fn without_query(mut url: Url) -> Url {
    url.set_query(None);
    url.set_fragment(None);
    url
}

/// One call at a time, so that a script reads what it has just written.
pub(crate) async fn serve_cookies(
    partition: Arc<Partition>,
    page: Origin,
    link: Unconnected<page_cookies::Server>,
) -> ipc_core::Result<()> {
    let mut link = link.open()?;
    link.set_limits(page_limits());
    loop {
        match link.recv_async().await? {
            page_cookies::server::InOpen::Read { path, reply } => {
                // If the vault does not answer, drop the reply: an empty one would mean "no
                // cookies".
                if let Ok(cookies) =
                    partition.ask_vault(|vault, zone| vault.visible(zone, page.at(&path))).await
                {
                    reply.send(cookies)?;
                }
            }
            page_cookies::server::InOpen::Write { path, line, reply } => {
                // The reply is dropped for a cookie that the rules allow, but that was not kept.
                if let Ok(()) | Err(CookieError::Refused(_)) =
                    partition.set_cookies(page.at(&path), CookieSource::Script, vec![line]).await
                {
                    reply.send(())?;
                }
            }
        }
    }
}
