//! Serves the broker and each renderer, with the policy of the link that a request came on.

use std::sync::Arc;

use contracts::loading::server::InOpen;
use contracts::network::net::{InIdle, InServing};
use contracts::{FetchError, NetSettings, WebUrl, loading, network};
use ipc_core::process::Outcome;
use ipc_core::{Reply, Unconnected};

use crate::client;

pub(crate) fn run(broker: network::Net) -> Outcome {
    let InIdle::Start(settings, mut broker) = broker.recv()?;
    let settings = Arc::new(settings);
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let outcome = runtime.block_on(async {
        loop {
            let settings = settings.clone();
            match broker.recv_async().await? {
                InServing::Fetch(url, reply) => {
                    tokio::spawn(answer(reply, async move {
                        client::get(&settings, url, |_| true).await
                    }));
                }
                InServing::ServeLoads { document, link } => {
                    tokio::spawn(serve_renderer(settings, document, link));
                }
            }
        }
    });
    // A lookup cannot be cancelled, and is not worth waiting for.
    runtime.shutdown_background();
    outcome
}

async fn serve_renderer(
    settings: Arc<NetSettings>,
    document: WebUrl,
    link: Unconnected<loading::Server>,
) -> ipc_core::Result<()> {
    let mut renderer = link.open()?;
    loop {
        let InOpen::Load(url, reply) = renderer.recv_async().await?;
        let (settings, origin) = (settings.clone(), document.origin());
        tokio::spawn(answer(reply, async move {
            let url = WebUrl::try_from(url).map_err(|_| FetchError::Forbidden)?;
            let response = client::get(&settings, url, |url| url.origin() == origin).await?;
            match response.status {
                200..=299 => Ok(response.body),
                status => Err(FetchError::failed(format!("the server answered {status}"))),
            }
        }));
    }
}

/// Stops the work if its caller loses interest.
async fn answer<T>(reply: Reply<T>, work: impl Future<Output = T>) -> ipc_core::Result<()> {
    tokio::select! {
        value = work => reply.send(value),
        () = reply.cancelled() => Ok(()),
    }
}
