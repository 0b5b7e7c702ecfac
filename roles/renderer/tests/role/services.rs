//! Stand-ins for net, the decoder and the compositor. Each link has a thread.

use std::collections::HashMap;
use std::sync::Arc;
use std::thread;

use contracts::granting::broker::InOpen as Grant;
use contracts::painting::gpu::InOpen as Paint;
use contracts::{
    Body, Encoded, Headers, HttpVersion, Image, LoadError, Loaded, Point, Response, Size, granting,
    loading, painting,
};
use ipc_core::capability::{SealedBytes, TileView};
use ipc_core::{Reply, Start, Unconnected, Untrusted};
use parking_lot::{Condvar, Mutex};

use crate::tab::{GREEN, PATIENCE};

type Decoded = Result<Image, Untrusted>;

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
    /// Images that are left unanswered, if there is a place for them.
    pub(crate) withheld: Option<Vec<(Encoded, Reply<Decoded>)>>,
    /// Whether images go to the real decoder's code.
    pub(crate) decodes_in_earnest: bool,
    pub(crate) puts: usize,
    /// The compositor dies at its next commit.
    pub(crate) is_compositor_doomed: bool,
    /// The font service. By default it has no fonts.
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
                    self.start(reply, self.state.lock().fonts.unwrap_or(Self::have_no_fonts));
                }
                Grant::Decode(image, reply) => {
                    let mut state = self.state.lock();
                    match &mut state.withheld {
                        Some(withheld) => withheld.push((image, reply)),
                        None => state.decode(image, reply),
                    }
                }
                _ => {}
            }
            self.changed.notify_all();
        }
    }

    pub(crate) fn release_decoders(self: &Arc<Self>) {
        let mut state = self.state.lock();
        for (image, reply) in state.withheld.take().into_iter().flatten() {
            state.decode(image, reply);
        }
    }

    fn have_no_fonts(&self, mut link: contracts::fonts::Server) {
        use contracts::fonts::server::InOpen::{FallBack, Find};
        while let Ok(Find { reply, .. } | FallBack { reply, .. }) = link.recv() {
            let _ = reply.send(None);
        }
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
            let route = state.routes.get(url.path()).cloned();
            // A large answer waits for the renderer to read, and the renderer may be waiting for a
            // grant that needs this lock.
            drop(state);
            match route {
                Some(Route::Bytes(content_type, bytes)) => {
                    let mut headers = Headers::default();
                    headers.insert("content-type", content_type.parse().unwrap());
                    let (url, version) = (url.try_into().unwrap(), HttpVersion::Http11);
                    let (method, body) = (request.method, Body::Inline(bytes));
                    let response = Response { url, method, version, status: 200, headers, body };
                    reply.send(Ok(Loaded::Readable(response))).unwrap();
                }
                Some(Route::Hang) => hung.push(reply),
                Some(Route::Crash) => return drop(link),
                _ => reply.send(Err(LoadError::Network)).unwrap(),
            }
        }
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

impl State {
    /// Every image is green. `W H` is one of that natural size, in a single pixel.
    fn decode(&mut self, Encoded { bytes, drawing }: Encoded, reply: Reply<Decoded>) {
        let text = String::from_utf8_lossy(&bytes.map().unwrap()).into_owned();
        self.decoded.push((text.clone(), drawing.viewport));
        if self.decodes_in_earnest {
            let decoder::Bitmap { natural, size, pixels, svg, display_list } =
                decoder::decode(text.as_bytes(), drawing).unwrap();
            return drop(reply.send(Ok(Image {
                natural,
                size,
                pixels: SealedBytes::new(&pixels),
                svg,
                display_list: display_list.as_deref().map(SealedBytes::new),
            })));
        }
        let pixel = [GREEN[0], GREEN[1], GREEN[2], u8::MAX];
        let image = |natural, side| {
            let pixels = SealedBytes::new(&pixel);
            Image {
                natural,
                size: Size::new(side, side).unwrap(),
                pixels,
                svg: None,
                display_list: None,
            }
        };
        let sides = text.split_once(' ').and_then(|(w, h)| w.parse().ok().zip(h.parse().ok()));
        let _ = reply.send(match (&*text, sides) {
            ("crash", _) => return,
            ("photo", _) => {
                let size = Size::new(8192, 4096).unwrap();
                let pixels = SealedBytes::new(&pixel.repeat(size.bytes() / pixel.len()));
                Ok(Image { natural: (10_000, 5000), size, pixels, svg: None, display_list: None })
            }
            ("lie", _) => Ok(image((9, 9), 9)),
            (_, Some(natural)) => Ok(image(natural, 1)),
            _ if text.starts_with("<svg") => Ok(image((1, 1), 1)),
            _ => Err("it is no image".into()),
        });
    }
}
