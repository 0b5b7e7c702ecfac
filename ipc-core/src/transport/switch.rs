//! Moves a busy link from its socket to shared memory, while its frames keep flowing.
//!
//! | Header | Sent by | Means |
//! |---|---|---|
//! | `OFFER`, with the memory | the first side, once the link is busy | we could use this |
//! | `SWITCH` | the second side if it agrees, and then the first | my frames go on in the memory |
//!
//! Nobody waits for an answer. Each direction stays on the socket until its own `SWITCH`, so a side
//! that cannot make, send, receive or map the memory only leaves the link as it was.

use std::time::{Duration, Instant};

use zerocopy::{FromZeros, IntoBytes};

use super::fast::{FastPath, MEMORY_AFTER_A_SOCKET};
use super::{ByteStream, Fault};
use crate::sys::memory::{Shared, is_safe_to_try};
use crate::sys::{Descriptor, Flow, WRITES_ARRIVE_AT_ONCE};
use crate::wire::Side;
use crate::wire::frame::Header;

// Values of `Header::purpose`, distinct from those that a session uses.
const OFFER: u8 = 128;
const SWITCH: u8 = 129;

/// Traffic within [`PERIOD`], in bytes, at which the memory repays the cost of making it.
const BUSY: usize = 256 << 10;
const PERIOD: Duration = Duration::from_secs(1);

/// Bytes added to the traffic for each frame, to account for the cost of its system calls.
const PER_FRAME: usize = 1 << 10;

#[derive(Debug)]
pub(super) struct Switch {
    side: Side,
    /// Whether this side may still offer or agree.
    is_willing: bool,
    has_heard_offer: bool,
    /// Bytes counted since the instant `since`.
    traffic: usize,
    since: Instant,
    unsent: Option<Unsent>,
}

#[derive(Debug)]
struct Unsent {
    purpose: u8,
    memory: Option<Descriptor>,
    sent: usize,
}

impl Switch {
    pub(super) fn new(side: Side, is_willing: bool) -> Self {
        let since = Instant::now();
        let is_willing = is_willing && WRITES_ARRIVE_AT_ONCE;
        Self { side, is_willing, has_heard_offer: false, traffic: 0, since, unsent: None }
    }

    fn queue(&mut self, purpose: u8, memory: Option<Descriptor>) {
        self.unsent = Some(Unsent { purpose, memory, sent: 0 });
    }
}

impl ByteStream {
    /// Whether this side would offer or agree.
    pub(crate) fn may_switch(&self) -> bool {
        self.switch.is_willing
    }

    /// Neither offers nor agrees from now on.
    #[cfg(linux_backend)]
    pub(crate) fn stay_on_socket(&mut self) {
        self.switch.is_willing = false;
    }

    /// Counts a frame that has crossed, either way.
    #[inline]
    pub(super) fn count(&mut self, header: &Header) {
        if !self.reads_lane && (self.switch.is_willing || self.fast.is_some()) {
            self.switch.traffic = self.switch.traffic.saturating_add(PER_FRAME + header.length());
        }
    }

    /// Whether the link has been busy on its socket since this was last true.
    #[inline]
    pub(crate) fn is_busy(&mut self) -> bool {
        let Switch { traffic, since, .. } = &mut self.switch;
        if *traffic < BUSY {
            return false;
        }
        let (now, periods) = (Instant::now(), std::mem::take(traffic) / BUSY);
        now - std::mem::replace(since, now) < PERIOD * periods as u32
    }

    /// Offers shared memory, if this is the first side and it is still willing. The peer's
    /// hello must have said that it would agree.
    pub(crate) fn offer(&mut self) {
        if self.switch.side == Side::First
            && std::mem::take(&mut self.switch.is_willing)
            && is_safe_to_try(MEMORY_AFTER_A_SOCKET)
            && let Ok(memory) = Shared::new(MEMORY_AFTER_A_SOCKET)
            && let Ok(fast) = FastPath::replacing_a_socket(memory.clone(), Side::First)
        {
            self.fast = Some(fast);
            self.switch.queue(OFFER, Some(memory.into_descriptor()));
        }
    }

    /// Handles the header if it is an `OFFER` or a `SWITCH`. `false` leaves it to the session.
    #[inline]
    pub(super) fn handle_header(&mut self, header: &Header) -> Result<bool, Fault> {
        match header.purpose {
            OFFER => self.hear_offer().map(|()| true),
            SWITCH => self.hear_switch().map(|()| true),
            _ => Ok(false),
        }
    }

    #[cold]
    fn hear_offer(&mut self) -> Result<(), Fault> {
        let is_repeated = std::mem::replace(&mut self.switch.has_heard_offer, true);
        if is_repeated || self.switch.side == Side::First || self.reads_lane {
            return Err(Fault::Peer("an offer of shared memory that is out of turn"));
        }
        let is_willing = std::mem::take(&mut self.switch.is_willing);
        self.has_lost_descriptors = false;
        let Some(memory) = self.descriptors.pop_front().filter(|_| is_willing) else {
            return Ok(());
        };
        let memory = Shared::verify(memory, MEMORY_AFTER_A_SOCKET)
            .map_err(|_| Fault::Peer("an offer of memory that is not safe to share"))?;
        self.fast = FastPath::replacing_a_socket(memory, Side::Second).ok();
        if self.fast.is_some() {
            self.switch.queue(SWITCH, None);
        }
        Ok(())
    }

    #[cold]
    fn hear_switch(&mut self) -> Result<(), Fault> {
        if self.fast.is_none() || self.reads_lane || self.switch.unsent.is_some() {
            return Err(Fault::Peer("a switch to shared memory that is out of turn"));
        }
        self.reads_lane = true;
        if self.switch.side == Side::First {
            self.switch.queue(SWITCH, None);
        }
        Ok(())
    }

    #[inline]
    pub(crate) fn has_unsent_switch(&self) -> bool {
        self.switch.unsent.is_some()
    }

    /// Writes a queued `OFFER` or `SWITCH`. Call it only between two frames. If the socket is full,
    /// the header stays queued and frames may pass it. `false` means that they may not, because a part
    /// of it has left.
    #[cold]
    pub(crate) fn write_switch(&mut self) -> Result<bool, Fault> {
        // To end on a part of this header would look like lost output.
        if self.take_socket_room(size_of::<Header>()) < size_of::<Header>() {
            return Ok(self.switch.unsent.as_ref().is_none_or(|unsent| unsent.sent == 0));
        }
        while let Some(Unsent { purpose, memory, sent }) = &mut self.switch.unsent {
            let header = Header { purpose: *purpose, ..Header::new_zeroed() };
            match self.socket.write([&header.as_bytes()[*sent..], &[]], memory.as_slice())? {
                Flow::Moved(bytes) if *sent + bytes < size_of::<Header>() => {
                    (*sent, *memory) = (*sent + bytes, None);
                }
                Flow::Moved(_) => {
                    (self.writes_lane, self.switch.unsent) = (*purpose == SWITCH, None)
                }
                Flow::Blocked => return Ok(*sent == 0),
                // Only an offer has a descriptor and so can be congested, and an offer is optional.
                // If the socket has closed, the next frame's write finds that out.
                Flow::Congested | Flow::Closed => self.switch.unsent = None,
            }
        }
        Ok(true)
    }

    pub(super) fn abandon_switch(&mut self) {
        (self.switch.is_willing, self.switch.unsent) = (false, None);
    }
}
