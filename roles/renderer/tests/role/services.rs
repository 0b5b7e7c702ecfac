//! Stand-ins for net, the decoder and the compositor. Each link has a thread.

use std::collections::HashMap;
use std::sync::Arc;
use std::thread;

use contracts::granting::broker::InOpen as Grant;
use contracts::painting::gpu::InOpen as Paint;
use contracts::{
    Body, Headers, HttpVersion, Image, LoadError, Loaded, Point, Response, Size, decoding,
    granting, loading, painting,
};
use ipc_core::capability::{SealedBytes, TileView};
use ipc_core::{Reply, Start, Unconnected};
use parking_lot::{Condvar, Mutex};

use crate::tab::{GREEN, PATIENCE};

/// What a URL answers with.
#[derive(Clone)]
pub(crate) enum Route {
    Bytes(&'static str, Vec<u8>),
    Redirect(&'static str),
    /// No answer, for as long as the link lasts.
    Hang,
    /// Net dies.
    Crash,
}

#[derive(Default)]
pub(crate) struct State {
    pub(crate) routes: HashMap<String, Route>,
    pub(crate) requests: Vec<String>,
    /// What each decoder was given.
    pub(crate) decoded: Vec<(String, Option<Size>)>,
    /// Asks for a decoder that are left unanswered, if there is a place for them.
    pub(crate) withheld: Option<Vec<Reply<Unconnected<decoding::Renderer>>>>,
    pub(crate) puts: usize,
    /// The compositor dies at its next commit.
    pub(crate) is_compositor_doomed: bool,
    /// The font service. Without one, the link is refused.
    pub(crate) fonts: Option<fn(&Services, contracts::fonts::Server)>,
    scene: Vec<(Point, Arc<TileView>)>,
}

#[derive(Default)]
pub(crate) struct Services {
    pub(crate) state: Mutex<State>,
    changed: Condvar,
}

impl Services {
    pub(crate) fn wait_until(&self, is_so: impl Fn(&State) -> bool) {
        let mut state = self.state.lock();
        self.changed.wait_while_for(&mut state, |state| !is_so(state), PATIENCE);
        assert!(is_so(&state), "it never came to that");
    }

    /// What the last commit shows there.
    pub(crate) fn pixel(&self, x: i32, y: i32) -> [u8; 3] {
        let state = self.state.lock();
        let pixel = state.scene.iter().rev().find_map(|(at, tile)| {
            let (x, y) = (u32::try_from(x - at.x).ok()?, u32::try_from(y - at.y).ok()?);
            let index =
                (x < tile.size().width()).then(|| (y * tile.size().width() + x) as usize)?;
            tile.pixels().as_chunks::<4>().0.get(index).copied()
        });
        let [red, green, blue, alpha] = pixel.expect("a tile covers every pixel of a frame");
        assert_eq!(alpha, u8::MAX);
        [red, green, blue]
    }

    pub(crate) fn grant(self: Arc<Self>, mut grants: granting::Broker) {
        while let Ok(grant) = grants.recv() {
            match grant {
                Grant::Loader(reply) => self.start(reply, Self::load),
                Grant::Compositor(reply) => self.start(reply, Self::composite),
                Grant::Fonts(reply) => {
                    if let Some(serve) = self.state.lock().fonts {
                        self.start(reply, serve);
                    }
                }
                Grant::Decoder(reply) => match &mut self.state.lock().withheld {
                    Some(withheld) => withheld.push(reply),
                    None => self.start(reply, Self::decode),
                },
                _ => {}
            }
            self.changed.notify_all();
        }
    }

    pub(crate) fn release_decoders(self: &Arc<Self>) {
        let withheld = self.state.lock().withheld.take();
        withheld.into_iter().flatten().for_each(|reply| self.start(reply, Self::decode));
    }

    fn start<E: Start>(self: &Arc<Self>, reply: Reply<Unconnected<E>>, serve: fn(&Self, E::Peer)) {
        let (theirs, ours) = ipc_core::link::<E>().unwrap();
        let (services, ours) = (Arc::clone(self), ours.open().unwrap());
        reply.send(theirs).unwrap();
        thread::spawn(move || serve(&services, ours));
    }

    fn load(&self, mut link: loading::Server) {
        let mut hung = Vec::new();
        while let Ok(loading::server::InOpen::Load(request, reply)) = link.recv() {
            let (mut state, mut url) = (self.state.lock(), request.url);
            state.requests.push(url.to_string());
            self.changed.notify_all();
            if let Some(Route::Redirect(to)) = state.routes.get(url.path()) {
                url = url.join(to).unwrap();
            }
            match state.routes.get(url.path()).cloned() {
                Some(Route::Bytes(content_type, bytes)) => {
                    let mut headers = Headers::default();
                    headers.insert("content-type", content_type.parse().unwrap());
                    let (url, version) = (url.try_into().unwrap(), HttpVersion::Http11);
                    let response =
                        Response { url, version, status: 200, headers, body: Body::Inline(bytes) };
                    reply.send(Ok(Loaded::Readable(response))).unwrap();
                }
                Some(Route::Hang) => hung.push(reply),
                Some(Route::Crash) => return drop(link),
                _ => reply.send(Err(LoadError::Network)).unwrap(),
            }
        }
    }

    /// Every image is green. `W H` is one of that natural size, in a single pixel.
    fn decode(&self, link: decoding::Decoder) {
        let Ok(decoding::decoder::InIdle::Decode { bytes, wanted, next: link }) = link.recv()
        else {
            return;
        };
        let text = String::from_utf8_lossy(&bytes.map().unwrap()).into_owned();
        self.state.lock().decoded.push((text.clone(), wanted));
        let pixel = [GREEN[0], GREEN[1], GREEN[2], u8::MAX];
        let image = |natural, side| {
            let pixels = SealedBytes::new(&pixel);
            Image { natural, size: Size::new(side, side).unwrap(), pixels }
        };
        let sides = text.split_once(' ').and_then(|(w, h)| w.parse().ok().zip(h.parse().ok()));
        let _ = match (&*text, sides) {
            ("crash", _) => return,
            ("photo", _) => {
                let size = Size::new(8192, 4096).unwrap();
                let pixels = SealedBytes::new(&pixel.repeat(size.bytes() / pixel.len()));
                link.decoded(Image { natural: (10_000, 5000), size, pixels })
            }
            ("lie", _) => link.decoded(image((9, 9), 9)),
            (_, Some(natural)) => link.decoded(image(natural, 1)),
            _ if text.starts_with("<svg") => link.decoded(image((1, 1), 1)),
            _ => link.broken("it is no image".into()),
        };
    }

    fn composite(&self, mut link: painting::Gpu) {
        let mut slots = HashMap::new();
        while let Ok(message) = link.recv() {
            let mut state = self.state.lock();
            match message {
                Paint::Put { slot, tile } => {
                    state.puts += 1;
                    self.changed.notify_all();
                    slots.insert(slot, Arc::new(tile.map().unwrap()));
                }
                Paint::Commit(..) if std::mem::take(&mut state.is_compositor_doomed) => return,
                Paint::Commit(places, reply) => {
                    slots.retain(|slot, _| places.iter().any(|place| place.0 == *slot));
                    state.scene =
                        places.iter().map(|(slot, at)| (*at, slots[slot].clone())).collect();
                    reply.send(()).unwrap();
                }
            }
        }
    }
}
