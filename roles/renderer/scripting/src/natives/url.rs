//! Parsing URLs and queries.

use std::rc::Rc;

use rquickjs::convert::List;
use rquickjs::{Array, Object};
use url::{Url, form_urlencoded, quirks};

use super::{Refusal, Text, define};
use crate::page::Page;

/// Pairs in a query. Parsed, each takes far more room than its text, and outside the script's heap.
const MAX_PAIRS: usize = 1 << 16;

/// Bytes of names and values in a query that is written, which may all be one string.
const MAX_QUERY: usize = 16 << 20;

pub(super) fn define<'js>(native: &Object<'js>, page: &Rc<Page>) -> rquickjs::Result<()> {
    define!(native, ctx, page, {
        fn resolve(reference: Text) {
            page.resolve(&reference).map(String::from)
        }
        fn parseUrl(reference: Text, base: Option<Text>) {
            let base = base.as_deref().map(parse).transpose()?;
            Url::options().base_url(base.as_ref()).parse(&reference).ok().map(String::from)
        }
        fn urlPart(url: Text, part: Text) {
            get(&parse(&url)?, &part)
        }
        fn withUrlPart(url: Text, part: Text, value: Text) {
            String::from(with(parse(&url)?, &part, &value)?)
        }
        fn parseQuery(query: Text) {
            let pairs = form_urlencoded::parse(query.as_bytes()).into_owned();
            let pairs = Vec::from_iter(pairs.take(MAX_PAIRS + 1).map(List));
            if pairs.len() > MAX_PAIRS {
                return Err(too_long());
            }
            pairs
        }
        fn writeQuery(pairs: Array<'js>) {
            write_query(&pairs)?
        }
    });
    Ok(())
}

fn too_long() -> Refusal {
    Refusal::Range("the query is too long".into())
}

fn write_query(pairs: &Array<'_>) -> Result<String, Refusal> {
    let (mut query, mut bytes) = (form_urlencoded::Serializer::new(String::new()), 0);
    for pair in pairs.iter() {
        let List((name, value)): List<(Text, Text)> = pair?;
        bytes += name.len() + value.len();
        if bytes > MAX_QUERY {
            return Err(too_long());
        }
        query.append_pair(&name, &value);
    }
    Ok(query.finish())
}

fn parse(text: &str) -> Result<Url, Refusal> {
    text.parse().map_err(|_| Refusal::Type(format!("{text} is not a URL")))
}

fn get(url: &Url, part: &str) -> String {
    match part {
        "origin" => return quirks::origin(url),
        "protocol" => quirks::protocol(url),
        "username" => quirks::username(url),
        "password" => quirks::password(url),
        "host" => quirks::host(url),
        "hostname" => quirks::hostname(url),
        "port" => quirks::port(url),
        "pathname" => quirks::pathname(url),
        "search" => quirks::search(url),
        "hash" => quirks::hash(url),
        _ => url.as_str(),
    }
    .to_owned()
}

/// As in browsers, a value that does not fit its part changes nothing.
fn with(mut url: Url, part: &str, value: &str) -> Result<Url, Refusal> {
    match part {
        "href" => return parse(value),
        "protocol" => _ = quirks::set_protocol(&mut url, value),
        "username" => _ = quirks::set_username(&mut url, value),
        "password" => _ = quirks::set_password(&mut url, value),
        "host" => _ = quirks::set_host(&mut url, value),
        "hostname" => _ = quirks::set_hostname(&mut url, value),
        "port" => _ = quirks::set_port(&mut url, value),
        "pathname" => quirks::set_pathname(&mut url, value),
        "search" => quirks::set_search(&mut url, value),
        "hash" => quirks::set_hash(&mut url, value),
        _ => {}
    }
    Ok(url)
}
