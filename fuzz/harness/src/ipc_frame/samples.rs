//! Small honest payloads, for the fuzzer to start from.

use std::time::Duration;

use contracts::*;
use http::HeaderValue;
use http::header::ACCEPT;
use ipc_core::capability::{ReadWriteFile, SealedBytes, Tile, TileMut, TileSize, ring};
use ipc_core::{Start, Unconnected};
use rustix::fs::SealFlags;

use super::specimens::memfd;

pub(super) const PIXEL: [u8; 4] = [1, 2, 3, 4];

pub(super) fn end<E: Start>() -> Unconnected<E> {
    ipc_core::link().unwrap().0
}

pub(super) fn stream() -> ring::ReadEnd {
    ring::pair_with_window(4 << 10).unwrap().1
}

pub(super) fn file() -> Option<ReadWriteFile> {
    Some(memfd(0, SealFlags::empty()).try_into().unwrap())
}

pub(super) fn sink() -> Sink {
    std::io::pipe().unwrap().1.into()
}

pub(super) fn sealed() -> SealedBytes {
    SealedBytes::new(&PIXEL)
}

pub(super) fn tile() -> Tile {
    TileMut::new(TileSize::new(1, 1).unwrap()).seal().unwrap()
}

pub(super) fn encoded() -> Encoded {
    let drawing = Drawing { viewport: Some(Size::default()), ..Drawing::default() };
    Encoded { bytes: sealed(), drawing }
}

pub(super) fn image() -> Image {
    Image {
        natural: (1, 1),
        size: Size::new(1, 1).unwrap(),
        pixels: sealed(),
        svg: Some(Svg::default()),
        display_list: None,
    }
}

pub(super) fn url() -> WebUrl {
    "https://a.test/b?c".parse().unwrap()
}

pub(super) fn zone() -> Zone {
    Zone::default()
}

pub(super) fn identity() -> Identity {
    Identity { zone: Zone::throwaway(), origin: url().origin() }
}

pub(super) fn settings() -> NetSettings {
    let mut settings = NetSettings::default();
    settings.allow_private.push("127.0.0.0/8".parse().unwrap());
    settings.resolve.push("a.test:80:127.0.0.1".parse().unwrap());
    settings
}

fn headers() -> Headers {
    Headers([(ACCEPT, HeaderValue::from_static("*/*"))].into_iter().collect())
}

pub(super) fn request() -> Request {
    let (method, body) = (Method::default(), Some(Body::Stream(stream())));
    Request { url: url(), method, headers: headers(), body, timeout: Duration::MAX }
}

pub(super) fn subrequest() -> Subrequest {
    let body = Some(Body::Inline(PIXEL.into()));
    Subrequest { headers: headers(), body, ..Subrequest::embed(url().into()) }
}

pub(super) fn response<B>(body: B) -> Response<B> {
    let (method, version) = (Method::default(), HttpVersion::Http2);
    Response { url: url(), method, version, status: 200, headers: headers(), body }
}

pub(super) fn document() -> Document {
    Document {
        url: url().into(),
        content_type: ContentType::parse("text/html;charset=a"),
        refresh: "0;a".into(),
        body: Body::Inline(PIXEL.into()),
        viewport: Size::default(),
        framing: Framing::Live,
        scroll: None,
        scripts: true,
        presentation: Default::default(),
        budget: 1,
    }
}

pub(super) fn printout() -> Printout {
    Printout {
        pdf: sealed(),
        sheets: 1,
        is_cut_off: false,
        page: PageState::new(Progress::Settled),
    }
}

pub(super) fn navigation() -> Navigation {
    Navigation {
        url: url().into(),
        post: Some(("a/b".into(), PIXEL.into())),
        history: HistoryStep::Push,
    }
}

pub(super) fn face() -> Face {
    let metrics = FontMetrics { ascent: 0.8, descent: 0.2, line_gap: 0.0 };
    Face { family: "a".into(), file: FontFile { number: 1, length: 4 }, index: 0, metrics }
}
