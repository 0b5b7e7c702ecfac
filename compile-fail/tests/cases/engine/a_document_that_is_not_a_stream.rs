//! The broker passes a document on unread, so net can answer a navigation only with a ring.

use contracts::fetching::server::InOpen;
use contracts::{FetchError, NetBody, Response};
use ipc_core::capability::ring;

type Answer<B> = Result<Response<B>, FetchError>;

fn run(call: InOpen, any: Answer<NetBody>, stream: Answer<ring::ReadEnd>) {
    let InOpen::Navigate { reply, .. } = call else { return };
    reply.send(any).unwrap();
    // twin: reply.send(stream).unwrap();
}

fn main() {}
