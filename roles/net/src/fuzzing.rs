//! Parts of the policy, for the fuzz harness. Nothing here resolves or dials.

use std::net::IpAddr;

use contracts::{Headers, WebUrl};
use http::{HeaderMap, Method};
use ipnet::IpNet;

use crate::policy::chain::{Cause, Chain};
use crate::policy::{address, http_only, page};

pub fn is_permitted(address: IpAddr, allowed: &[IpNet]) -> bool {
    address::is_permitted(address, allowed)
}

pub fn is_embeddable(status: u16, headers: &HeaderMap, start: &[u8]) -> bool {
    page::is_embeddable(status, headers, start)
}

pub fn hide_http_only(headers: &mut Headers) {
    http_only::hide(headers);
}

/// The URL and headers of each request, when `answers` are the headers of redirects.
pub fn hops(url: WebUrl, answers: impl Iterator<Item = HeaderMap>) -> Vec<(WebUrl, Headers)> {
    let mut chain = Chain::new(url, Method::GET, Headers::default(), Cause::Embedder);
    let request = |chain: &Chain| (chain.url.clone(), chain.headers.clone());
    let first = request(&chain);
    let rest =
        answers.map_while(|answer| chain.follow(302, &answer).ok()?.then(|| request(&chain)));
    std::iter::once(first).chain(rest).collect()
}
