//! `http`'s method and header types, validated as they cross a link.

use std::ops::{Deref, DerefMut};

use http::{HeaderMap, HeaderName, HeaderValue};
use ipc_core::Message;
use ipc_core::wire::{DecodeError, Decoder, EncodeError, Encoder};

use crate::Locale;

/// A request's method.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Method(pub http::Method);

impl Message for Method {
    fn encode(self, out: &mut Encoder) -> Result<(), EncodeError> {
        out.data(self.0.as_str())
    }

    fn decode(input: &mut Decoder<'_>) -> Result<Self, DecodeError> {
        input.data::<String>()?.parse().map(Self).map_err(DecodeError::new)
    }
}

/// Headers, with values as raw bytes. Names keep their order, and so do the repeats of each.
///
/// A value cannot hold a line break, so no text from a peer can start a header of its own.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Headers(pub HeaderMap);

impl Headers {
    /// Keeps the headers that `is_kept` accepts. Unlike `HeaderMap::remove`, it keeps their order.
    pub fn retain(&mut self, mut is_kept: impl FnMut(&HeaderName, &HeaderValue) -> bool) {
        let mut kept = HeaderMap::new();
        for (name, value) in self.iter().filter(|(name, value)| is_kept(name, value)) {
            kept.append(name, value.clone());
        }
        self.0 = kept;
    }
}

impl Deref for Headers {
    type Target = HeaderMap;

    fn deref(&self) -> &HeaderMap {
        &self.0
    }
}

impl DerefMut for Headers {
    fn deref_mut(&mut self) -> &mut HeaderMap {
        &mut self.0
    }
}

/// What the embedder adds to a page's requests. CORS ignores it.
#[derive(Debug, Clone, Default, Message)]
pub struct AddedHeaders {
    /// For requests that have not left one origin. They replace any of the same name.
    pub private: Headers,
    /// Sent to every origin as `Accept-Language`, unless a request has its own.
    pub language: Option<Locale>,
}

/// Headers in one message. Far more than servers accept, and far fewer than make `HeaderMap` panic.
const MAX_HEADERS: usize = 1024;

impl Message for Headers {
    fn encode(self, out: &mut Encoder) -> Result<(), EncodeError> {
        if self.len() > MAX_HEADERS {
            return Err(EncodeError::new(format!("there are more than {MAX_HEADERS} headers")));
        }
        let pairs =
            self.iter().map(|(name, value)| (name.as_str().to_owned(), value.as_bytes().to_vec()));
        pairs.collect::<Vec<_>>().encode(out)
    }

    fn decode(input: &mut Decoder<'_>) -> Result<Self, DecodeError> {
        let pairs = Vec::<(String, Vec<u8>)>::decode(input)?;
        if pairs.len() > MAX_HEADERS {
            return Err(DecodeError::new("too many headers"));
        }
        let mut headers = HeaderMap::new();
        for (name, value) in pairs {
            let name = HeaderName::try_from(name).map_err(DecodeError::new)?;
            headers.append(name, HeaderValue::try_from(value).map_err(DecodeError::new)?);
        }
        Ok(Self(headers))
    }
}
