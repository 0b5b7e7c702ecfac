//! Holds the real [`Machine`](super::Machine) to the rules for races, under many interleavings.
//!
//! `pair` plays two honest programs, and reports each event to `oracle`, which keeps the whole
//! history and panics at the first departure from the rules. `pair::uploads` does both for uploads. `honest` chooses the interleavings,
//! and `refusals` sends what no honest program would.

mod coverage;
mod honest;
mod oracle;
mod pair;
mod protocols;
mod refusals;

use std::sync::Arc;

use super::Machine;
use crate::session::Spec;
use crate::wire::Side;
use crate::wire::frame::{LinkFrame, Purpose};

const SIDES: [Side; 2] = [Side::First, Side::Second];

/// Numbers all the messages that one side has made, from 0.
type Serial = usize;

/// Between 2 and 6 bytes, so that a limit in bytes cuts a queue at varying lengths.
fn size_of_payload(serial: Serial) -> usize {
    2 + serial % 5
}

/// A message or an answer whose payload says which one it is.
fn frame(purpose: Purpose, tag: u16, serial: Serial) -> LinkFrame {
    let mut body = u16::try_from(serial).unwrap().to_le_bytes().to_vec();
    body.resize(size_of_payload(serial), 0);
    LinkFrame::new(purpose, tag, &body)
}

fn serial_of(frame: &LinkFrame) -> Serial {
    u16::from_le_bytes([frame.body[0], frame.body[1]]).into()
}

/// The item of a stream with that index. It claims a size with which a few fill the window.
fn item(tag: u16, call: u64, index: usize) -> LinkFrame {
    let mut item = frame(Purpose::Item, tag, index);
    item.header.call.set(call);
    item.header.length.set([600 << 10, 2, 300 << 10, 2 << 20][index % 4]);
    item
}

fn machine(spec: &'static Spec, side: Side) -> Machine {
    Machine::new(spec, side, Arc::default(), false)
}
