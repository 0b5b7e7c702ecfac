//! Uploads: streams that go from a call's caller to its server.
//!
//! An upload is kept like a stream that the server has asked the caller for, under a number that both
//! work out from the call. It opens with the call and ends with it at the latest, so the limit on calls
//! bounds uploads too. Frames that cross that end are ignored.

use super::streams::Inflow;
use super::{CallId, Machine};
use crate::session::spec::{MessageKind, MessageSpec};
use crate::session::violation::Offence;
use crate::wire::Side;
use crate::wire::frame::{Header, LinkFrame, Purpose};

/// The bits of an upload's number. The first two are there to keep it apart from every other call's.
const UPLOAD: CallId = 1 << 63;
const FROM_SECOND: CallId = 1 << 62;
/// Its call has outcomes, and so no number. The rest is the count of the state that the call leads to.
const BY_STATE: CallId = 1 << 61;

/// The highest number that a call can have.
pub(super) const LAST_CALL: CallId = BY_STATE - 1;

#[inline]
pub(crate) fn is_upload(id: CallId) -> bool {
    id & UPLOAD != 0
}

/// The number of the upload of the call `id`, which `caller` made.
pub(super) fn of_call(caller: Side, id: CallId) -> CallId {
    UPLOAD | (caller as CallId * FROM_SECOND) | id
}

/// The same for a call with outcomes, which led to the state with this count.
pub(super) fn of_state(caller: Side, count: u64) -> CallId {
    of_call(caller, BY_STATE | count)
}

/// The number of the upload that comes with the message whose header this is.
pub(crate) fn upload_of(message: &MessageSpec, header: &Header) -> CallId {
    match message.kind {
        MessageKind::Call => of_call(message.sender, header.call.get()),
        _ => of_state(message.sender, header.count.get().wrapping_add(1)),
    }
}

impl Machine {
    /// The upload of this side's call `id`, or without one, of the call that led to the present state.
    pub(crate) fn own_upload(&self, id: Option<CallId>) -> CallId {
        id.map_or(of_state(self.side, self.here.count), |id| of_call(self.side, id))
    }

    /// Lets the peer fill the upload's window, since the program has begun to read. `false` means that there
    /// was nothing to tell it.
    pub(crate) fn ask_for_upload(&mut self, id: CallId) -> bool {
        let is_first = self.asked.inflow(id).is_some_and(Inflow::ask);
        let Some(tag) = self.asked.tag_in_flight(id).filter(|_| is_first) else { return false };
        self.outbox.push_reserved(LinkFrame::signal(Purpose::Credit, tag, id));
        true
    }

    /// Whether the frame is the last answer to a call that has an upload.
    #[inline]
    pub(super) fn ends_an_upload(&self, answer: &Header) -> bool {
        self.spec.message(answer.tag.get()).has_upload
            && answer.purpose() != Some(Purpose::Item)
            && !is_upload(answer.call.get())
    }

    /// Lets this side's upload follow its call, which has just entered the outbox.
    #[cold]
    pub(super) fn start_upload(&mut self, id: CallId) {
        if let Some(outflow) = self.served.outflow(id) {
            outflow.start();
            outflow.release_into(&mut self.outbox);
        }
    }

    /// Ends this side's upload, whose call is over.
    #[cold]
    pub(super) fn end_own_upload(&mut self, id: CallId) {
        if self.served.is_cancelled(id).is_some() {
            self.served.free(id);
            self.settled.push(id);
        }
    }

    /// Ends this side's upload, whose call the program has cancelled.
    #[cold]
    pub(super) fn withdraw_upload(&mut self, id: CallId) {
        if self.served.outflow(id).is_some_and(|outflow| !outflow.has_ended) {
            self.withdrawn.push(id);
        }
        self.end_own_upload(id);
    }

    pub(crate) fn is_withdrawn(&self, upload: CallId) -> bool {
        self.withdrawn.contains(&upload)
    }

    /// Ends the peer's upload, whose call is over. What has arrived can still be read.
    #[cold]
    pub(super) fn end_peers_upload(&mut self, id: CallId) {
        if self.asked.cut_off(id) {
            self.settled.push(id);
        }
    }

    /// Checks the header of a frame about an upload, and gives the most bytes that it may have.
    #[cold]
    pub(super) fn screen_upload(
        &self,
        message: &MessageSpec,
        purpose: Purpose,
        id: CallId,
    ) -> Result<usize, Offence> {
        let (caller, last_call, limit) = match purpose {
            Purpose::Item => {
                (self.side.other(), self.served.last(), message.max_size(self.size_limit))
            }
            Purpose::Answer | Purpose::Dropped => (self.side.other(), self.served.last(), 0),
            Purpose::Cancel | Purpose::Credit => (self.side, self.asked.last(), 0),
            _ => return Err(Offence::CallNumber(id)),
        };
        let begun = match message.kind {
            MessageKind::Call => of_call(caller, 1)..=of_call(caller, last_call),
            _ => of_state(caller, 1)..=of_state(caller, self.timeline.now().count),
        };
        if message.has_upload && message.sender == caller && begun.contains(&id) {
            Ok(limit)
        } else {
            Err(Offence::UnknownUpload(message.name))
        }
    }
}
