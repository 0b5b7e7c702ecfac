//! What the two programs do with uploads, and what must hold of each.

use super::{Move, Pair};
use crate::Error;
use crate::session::machine::exploration::coverage::Case;
use crate::session::machine::exploration::{Serial, frame, serial_of};
use crate::session::machine::streams::{UNASKED_BYTES, WINDOW};
use crate::session::machine::{CallId, upload_of};
use crate::wire::Side;
use crate::wire::frame::{LinkFrame, Purpose};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(in super::super) enum UploadMove {
    Send,
    Finish,
    Abandon,
    /// Asks for items, and takes one or the end if that has come.
    Read,
    StopReading,
}

impl UploadMove {
    pub(super) fn is_an_end(self) -> bool {
        !matches!(self, Self::Send | Self::Read)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
enum Reader {
    /// The call has not been delivered, and may never be.
    Absent,
    Held {
        has_asked: bool,
        is_woken: bool,
    },
    Gone,
}

#[derive(Debug, Hash)]
pub(super) struct Upload {
    caller: Side,
    /// Of its call.
    serial: Serial,
    tag: u16,
    id: CallId,
    /// The frame with which the caller's program ended it.
    end: Option<u8>,
    reader: Reader,
    sent: usize,
    taken: usize,
    /// What the caller has read from the reader.
    has_heard_credit: bool,
    has_heard_cancel: bool,
    is_caller_woken: bool,
}

impl Upload {
    pub(super) fn wake(&mut self, side: Side, id: CallId) {
        match &mut self.reader {
            _ if id != self.id => {}
            _ if side == self.caller => self.is_caller_woken = true,
            Reader::Held { is_woken, .. } => *is_woken = true,
            Reader::Absent | Reader::Gone => {}
        }
    }
}

/// The first two fit before the reader has asked, and a few more fill the window.
fn weight(index: usize) -> usize {
    [2, 40 << 10, 40 << 10, 600 << 10, 2 << 20][index % 5]
}

impl Pair {
    pub(super) fn begin_upload(
        &mut self,
        caller: Side,
        serial: Serial,
        tag: u16,
        call: Option<CallId>,
    ) {
        if self.spec.message(tag).has_upload {
            self.uploads.push(Upload {
                caller,
                serial,
                tag,
                id: self.peers[caller as usize].machine.own_upload(call),
                end: None,
                reader: Reader::Absent,
                sent: 0,
                taken: 0,
                has_heard_credit: false,
                has_heard_cancel: false,
                // A call that failed at once has no upload to wait for.
                is_caller_woken: self.oracle.outcome(caller, serial).is_some(),
            });
        }
    }

    pub(super) fn deliver_upload(&mut self, side: Side, call: &LinkFrame) {
        let is_it = |it: &&mut Upload| (it.caller, it.serial) == (side.other(), serial_of(call));
        if let Some(upload) = self.uploads.iter_mut().find(is_it) {
            let (id, machine) = (upload.id, &self.peers[side as usize].machine);
            assert_eq!(id, upload_of(self.spec.message(upload.tag), &call.header));
            let is_woken = machine.has_item(id) || machine.is_settled(id);
            upload.reader = Reader::Held { has_asked: false, is_woken };
        }
    }

    pub(super) fn offer_upload_moves(&self, side: Side, offer: &mut impl FnMut(Move)) {
        let machine = &self.peers[side as usize].machine;
        for (index, upload) in self.uploads.iter().enumerate() {
            let mut offer = |action, is_possible: bool| {
                if is_possible {
                    offer(Move::Upload(action, index));
                }
            };
            if side == upload.caller && upload.end.is_none() {
                let has_room = machine.has_room_for_item(upload.id, weight(upload.sent));
                offer(UploadMove::Send, has_room && machine.is_cancelled(upload.id) == Some(false));
                offer(UploadMove::Finish, true);
                offer(UploadMove::Abandon, true);
            }
            if let (Reader::Held { has_asked, is_woken }, true) =
                (upload.reader, side != upload.caller)
            {
                offer(UploadMove::Read, is_woken || !has_asked);
                offer(UploadMove::StopReading, true);
            }
        }
    }

    pub(super) fn play_upload(&mut self, side: Side, action: UploadMove, index: usize) {
        let (upload, machine) = (&mut self.uploads[index], &mut self.peers[side as usize].machine);
        let Upload { caller, serial, tag, id, .. } = *upload;
        match action {
            UploadMove::Send => {
                let mut item = frame(Purpose::Item, tag, upload.sent);
                item.header.call.set(id);
                item.header.length.set(weight(upload.sent) as u32);
                upload.sent += 1;
                machine.item(item);
                self.flush(side);
            }
            UploadMove::Finish | UploadMove::Abandon => {
                let end =
                    if action == UploadMove::Finish { Purpose::Answer } else { Purpose::Dropped };
                upload.end = Some(end as u8);
                machine.answer(LinkFrame::signal(end, tag, id));
            }
            UploadMove::Read => {
                machine.ask_for_upload(id);
                if let Some(item) = machine.next_item(id) {
                    assert_eq!(
                        serial_of(&item),
                        upload.taken,
                        "an item was lost, or came out of order"
                    );
                    upload.taken += 1;
                } else if let Some(end) = machine.take_answer(id) {
                    upload.reader = Reader::Gone;
                    let is_dropped = upload.end == Some(Purpose::Dropped as u8);
                    match end.map_err(|error| *error) {
                        Ok(_) => {
                            assert_eq!(
                                upload.end,
                                Some(Purpose::Answer as u8),
                                "a part passed for all"
                            );
                            assert_eq!(upload.taken, upload.sent, "the end passed an item");
                            self.oracle.reached.note(Case::UploadCompleted, upload.sent > 0);
                        }
                        Err(Error::Cancelled) => {
                            let is_over = self.oracle.end_of_call(side, caller, serial).is_some();
                            assert!(is_dropped || is_over, "an upload was cut for no reason");
                            self.oracle.reached.note(Case::UploadWasDropped, !is_over);
                        }
                        Err(error) => panic!("{error}"),
                    }
                    return;
                }
                let is_woken = machine.has_item(id) || machine.is_settled(id);
                upload.reader = Reader::Held { has_asked: true, is_woken };
            }
            UploadMove::StopReading => {
                upload.reader = Reader::Gone;
                machine.finish_call(id);
            }
        }
    }

    fn upload_of_frame(&mut self, frame: &LinkFrame) -> &mut Upload {
        self.uploads.iter_mut().find(|upload| upload.id == frame.header.call.get()).unwrap()
    }

    pub(super) fn write_upload(&mut self, side: Side, frame: &LinkFrame) {
        let &mut Upload { caller, serial, .. } = self.upload_of_frame(frame);
        assert!(self.oracle.has_been_written(caller, serial), "an upload passed its call");
        let is_the_callers =
            !matches!(frame.header.purpose(), Some(Purpose::Credit | Purpose::Cancel));
        assert_eq!(is_the_callers, side == caller);
    }

    pub(super) fn read_upload(&mut self, side: Side, frame: &LinkFrame) {
        let upload = self.upload_of_frame(frame);
        match frame.header.purpose().unwrap() {
            Purpose::Credit => upload.has_heard_credit = true,
            Purpose::Cancel => upload.has_heard_cancel = true,
            Purpose::Item => {
                let serial = upload.serial;
                let end = self.oracle.end_of_call(side, side.other(), serial);
                self.oracle.reached.note(
                    Case::UploadItemCrossedTheAnswer,
                    end == Some(Case::UploadEndedByAnAnswer),
                );
            }
            _ => {}
        }
    }

    /// Neither end waits for a call that is over, and the caller is never far ahead or held back for nothing.
    pub(super) fn check_uploads(&mut self, side: Side) {
        let (is_quiet, machine) = (self.is_quiet(), &self.peers[side as usize].machine);
        for upload in &self.uploads {
            let &Upload { caller, serial, id, sent, taken, reader, .. } = upload;
            let end = self.oracle.end_of_call(side, caller, serial);
            if side != caller {
                if let Reader::Held { is_woken, .. } = reader {
                    assert_eq!(is_woken, machine.has_item(id) || machine.is_settled(id));
                    assert!(end.is_none() || machine.is_settled(id), "a reader outlived its call");
                }
                continue;
            }
            if upload.end.is_some() {
                continue;
            }
            let is_cancelled = machine.is_cancelled(id) != Some(false);
            assert_eq!(is_cancelled, end.is_some() || upload.has_heard_cancel);
            assert_eq!(upload.is_caller_woken, end.is_some());
            let reached = &mut self.oracle.reached;
            if is_cancelled {
                reached.note(end.unwrap_or(Case::UploadEndedByItsReader), true);
                continue;
            }
            let limit =
                if upload.has_heard_credit { WINDOW.bytes + (2 << 20) } else { UNASKED_BYTES };
            assert!(
                (taken..sent).map(weight).sum::<usize>() <= limit,
                "the caller is too far ahead"
            );
            let has_caught_up =
                matches!(reader, Reader::Held { has_asked: true, .. }) && taken == sent;
            if !machine.has_room_for_item(id, weight(sent)) {
                assert!(!has_caught_up || !is_quiet, "an upload is stuck");
                reached.note(Case::UploadWaitedForItsCall, sent == 0);
                reached.note(Case::UploadWaitedToBeAsked, sent > 0 && !upload.has_heard_credit);
                reached.note(Case::UploadWaitedForCredit, upload.has_heard_credit);
            }
        }
    }

    /// For when nothing more can move, and no program holds an end of one.
    pub(super) fn assert_uploads_are_forgotten(&mut self) {
        for &Upload { caller, id, reader, .. } in &self.uploads {
            assert!(!matches!(reader, Reader::Held { .. }), "a reader waits for ever");
            let machine = &self.peers[caller as usize].machine;
            assert!(machine.is_cancelled(id).is_none() && !machine.is_withdrawn(id));
            let reader = &mut self.peers[caller.other() as usize].machine.asked;
            assert!(
                reader.inflow(id).is_none() && !reader.is_settled(id),
                "an upload's items were kept"
            );
        }
    }
}
