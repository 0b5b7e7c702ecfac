//! One document in Blitz: parse, lay out, paint.

use std::io;
use std::sync::Arc;

use anyrender::ImageRenderer;
use anyrender_vello_cpu::VelloCpuImageRenderer;
use blitz_dom::DocumentConfig;
use blitz_html::HtmlDocument;
use blitz_traits::net::{self, NetHandler, NetProvider, Url};
use blitz_traits::shell::{ColorScheme, Viewport};
use ipc_core::capability::{Tile, TileMut, TileSize};
use parking_lot::Mutex;

use crate::fonts;

/// A subresource that the page waits for.
pub(crate) struct Request {
    url: Url,
    handler: Box<dyn NetHandler>,
}

impl Request {
    pub(crate) fn url(&self) -> &Url {
        &self.url
    }

    /// Blitz waits for ever unless a failure, too, is answered, under the URL that it asked for.
    pub(crate) fn answer(self, bytes: Vec<u8>) {
        self.handler.bytes(self.url.into(), bytes.into());
    }
}

#[derive(Default)]
struct Requests(Mutex<Vec<Request>>);

impl NetProvider for Requests {
    fn fetch(&self, _document: usize, request: net::Request, handler: Box<dyn NetHandler>) {
        self.0.lock().push(Request { url: request.url, handler });
    }
}

pub(crate) struct Page {
    document: HtmlDocument,
    requests: Arc<Requests>,
    size: TileSize,
}

impl Page {
    pub(crate) fn parse(html: &str, url: &Url, size: TileSize) -> Self {
        let requests = Arc::new(Requests::default());
        let config = DocumentConfig {
            viewport: Some(Viewport::new(size.width(), size.height(), 1.0, ColorScheme::Light)),
            base_url: Some(url.to_string()),
            net_provider: Some(requests.clone()),
            font_ctx: Some(fonts::context()),
            ..DocumentConfig::default()
        };
        Self { document: HtmlDocument::from_html(html, config), requests, size }
    }

    /// Lays out with what has arrived, and returns what that showed to be missing.
    pub(crate) fn lay_out(&mut self) -> Vec<Request> {
        self.document.resolve(0.0);
        std::mem::take(&mut self.requests.0.lock())
    }

    pub(crate) fn paint(&mut self) -> io::Result<Tile> {
        let (width, height) = (self.size.width(), self.size.height());
        let mut tile = TileMut::new(self.size);
        VelloCpuImageRenderer::new(width, height).render(
            |scene| blitz_paint::paint_scene(scene, &mut self.document, 1.0, width, height, 0, 0),
            tile.pixels_mut(),
        );
        put_on_white(tile.pixels_mut());
        tile.seal()
    }
}

/// The pixels are premultiplied, so what shows through is the white that alpha leaves.
fn put_on_white(pixels: &mut [u8]) {
    for pixel in pixels.as_chunks_mut::<{ TileSize::PIXEL }>().0 {
        let white = u8::MAX - pixel[3];
        *pixel = pixel.map(|channel| channel.saturating_add(white));
    }
}
