//! Content codings are undone, within bounds.

use std::io::{Read, Write};

use flate2::read::{DeflateEncoder, GzEncoder, ZlibEncoder};
use flate2::{Compression, GzBuilder};

use super::{Fetcher, pattern};
use crate::support::{Reply, Site};

fn drain(mut encoder: impl Read) -> Vec<u8> {
    let mut bytes = Vec::new();
    encoder.read_to_end(&mut bytes).unwrap();
    bytes
}

fn gzip(plain: &[u8]) -> Vec<u8> {
    drain(GzEncoder::new(plain, Compression::default()))
}

fn brotli(plain: &[u8]) -> Vec<u8> {
    drain(brotli::CompressorReader::new(plain, 4096, 2, 22))
}

fn encoded(coding: &str, body: &[u8]) -> Reply {
    Reply::new(200, format!("Content-Encoding: {coding}"), body)
}

fn in_every_coding(plain: &[u8]) -> [(&'static str, Vec<u8>); 6] {
    let (front, back) = plain.split_at(plain.len() / 2);
    [
        ("gzip", gzip(plain)),
        ("X-GZIP", [gzip(front), gzip(back)].concat()),
        ("deflate", drain(ZlibEncoder::new(plain, Compression::fast()))),
        ("deflate", drain(DeflateEncoder::new(plain, Compression::fast()))),
        ("br", brotli(plain)),
        ("gzip, br", brotli(&gzip(plain))),
    ]
}

#[test]
fn every_coding_is_undone() {
    let (site, plain) = (Site::on(1), pattern(200_000));
    for (coding, body) in in_every_coding(&plain) {
        let url = site.at("/", encoded(coding, &body));
        for fetcher in Fetcher::in_both_modes() {
            fetcher.fetch(&url, &[]).prints(&plain);
        }
    }
    assert_eq!(site.take("/").all("accept-encoding"), ["gzip, deflate, br"]);
}

#[test]
fn a_compressed_stream_that_stops_early_is_an_error() {
    let (fetcher, site) = (Fetcher::new(), Site::on(1));
    for (coding, body) in in_every_coding(&pattern(200_000)) {
        for length in [1, body.len() / 3, body.len() - 9] {
            println!("{length} of {} bytes of {coding}", body.len());
            let url = site.at("/", encoded(coding, &body[..length]));
            fetcher.fetch(&url, &[]).fails_with(1, "cut short");
        }
    }
}

#[test]
fn a_whole_response_may_end_its_coding_as_browsers_allow() {
    let (fetcher, site, plain) = (Fetcher::new(), Site::on(1), pattern(200_000));
    let (whole, zlib) = (gzip(&plain), drain(ZlibEncoder::new(&plain[..], Compression::fast())));
    let mut flushed = flate2::write::GzEncoder::new(Vec::new(), Compression::fast());
    flushed.write_all(&plain).and_then(|()| flushed.flush()).unwrap();
    let described = GzBuilder::new().filename("a").comment("b").extra(*b"cdef");
    let bodies = [
        ("gzip", whole[..whole.len() - 8].to_vec()),
        ("gzip", whole[..whole.len() - 3].to_vec()),
        ("gzip", [&whole[..], b"\r\n<!-- cached -->"].concat()),
        ("gzip", flushed.get_ref().clone()),
        ("gzip", drain(described.read(&plain[..], Compression::fast()))),
        ("deflate", zlib[..zlib.len() - 4].to_vec()),
    ];
    for (number, (coding, body)) in bodies.into_iter().enumerate() {
        println!("body {number}");
        fetcher.fetch(&site.at("/", encoded(coding, &body)), &[]).prints(&plain);
        let short = site.at("/", encoded(coding, &body).cut_short());
        fetcher.fetch(&short, &[]).fails_with(1, "cut short");
    }
}

#[test]
fn a_wrong_checksum_is_an_error() {
    let zlib = drain(ZlibEncoder::new(&b"text"[..], Compression::fast()));
    for (coding, mut body) in [("gzip", gzip(b"text")), ("deflate", zlib)] {
        *body.last_mut().unwrap() ^= 1;
        Fetcher::new()
            .fetch(&Site::on(1).at("/", encoded(coding, &body)), &[])
            .fails_with(1, "checksum");
    }
}

#[test]
fn an_empty_body_or_an_unknown_coding_is_passed_on_as_it_came() {
    let (fetcher, site) = (Fetcher::new(), Site::on(1));
    for (coding, body) in [("gzip", ""), ("identity", "plain"), ("gzip, unheard-of", "plain")] {
        fetcher.fetch(&site.at("/", encoded(coding, body.as_bytes())), &[]).prints(body);
    }
}

#[test]
fn a_bomb_is_stopped() {
    let url = Site::on(1).at("/", encoded("gzip", &gzip(&vec![0; 1 << 20]).repeat(1024)));
    Fetcher::new().fetch(&url, &["-o", "/dev/null"]).fails_with(1, "times its size");
}

#[test]
fn a_bomb_that_only_the_inner_decoder_sees_is_stopped() {
    // A gzip header whose file name goes on for a gigabyte, and so yields nothing.
    let header = gzip(b"\x1f\x8b\x08\x08\0\0\0\0\0\x03");
    let body = [header, gzip(&vec![b'a'; 1 << 20]).repeat(1024)].concat();
    let url = Site::on(1).at("/", encoded("gzip, gzip", &body));
    Fetcher::new().fetch(&url, &[]).fails_with(1, "times its size");
}

#[test]
fn a_coding_that_would_take_too_much_memory_is_refused() {
    let (fetcher, site) = (Fetcher::new(), Site::on(1));
    let cases = [
        (encoded("gzip, gzip, gzip", &gzip(&gzip(&gzip(b"deep")))), "more than 2 times"),
        (encoded("br", b"\x11\x1e\x03"), "large-window"),
    ];
    for (reply, cause) in cases {
        fetcher.fetch(&site.at("/", reply), &[]).fails_with(1, cause);
    }
}

#[test]
fn a_range_is_asked_for_uncompressed() {
    let site = Site::on(1);
    Fetcher::new().fetch(&site.at("/", Reply::text("")), &["-H", "Range: bytes=5-"]).succeeds();
    assert_eq!(site.take("/").all("accept-encoding"), ["identity"]);
}
