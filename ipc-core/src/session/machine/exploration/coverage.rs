//! Which races a search has run into.

macro_rules! cases {
    ($($case:ident,)*) => {
        /// The situations that a search has to reach for its silence to mean anything.
        #[derive(Debug, Clone, Copy, PartialEq, Eq)]
        pub(super) enum Case { $($case,)* }

        impl Case {
            pub(super) const ALL: &[Self] = &[$(Self::$case,)*];
        }
    };
}

cases! {
    NoticeOutlivedItsState, NoticeCrossedOnTheWire, NoticeCrossedInTheInbox, NoticeCrossedAGap,
    NoticeMergedInTheOutbox, NoticeMergedInTheInbox, NoticeMergedPastAnotherMessage,
    CallOutlivedItsState, CallCrossedOnTheWire, CallCrossedInTheInbox, CallCrossedAGap,
    CallCrossedInTheBacklog, CallLeftTheBacklogInALaterState, CallToADroppedEndpoint,
    CancelledInTheBacklog, CancelledInTheInbox, CancelledWhileServed, CancelCrossedTheAnswer,
    AnsweredOutOfOrder, AnsweredAfterTheEnd, SplitSenderCrossed, SplitSenderOutlivedItsState,
    ReadingPaused, ProgramTrailsByTwoStates, StepWaitedForRoom, StepWaitedForCalls, BothBlocked,
    EventOutlivedItsState, EventCameAfterTheEnd, EventWaitedForRoom, SendFailedAsInboxFull,
    SendFailedAsDeadlocked, StreamWaitedForCredit, CreditWasGiven, CreditCrossedTheEnd,
    ItemCrossedTheCancel, CallPassedAWaitingStream, CallAnsweredBesideAFullStream,
    OutcomePassedAMessage, OutcomeCrossedAMessage, UploadCompleted, UploadWasDropped,
    UploadWaitedForItsCall, UploadWaitedToBeAsked, UploadWaitedForCredit, UploadEndedByItsReader,
    UploadEndedByAnAnswer, UploadEndedByAnOutcome, UploadEndedByACancel, UploadOfACrossedCall,
    UploadItemCrossedTheAnswer,
}

/// A set of cases.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Reached(u64);

impl Reached {
    pub(super) fn note(&mut self, case: Case, happened: bool) {
        self.0 |= u64::from(happened) << case as u32;
    }

    pub(super) fn merge(&mut self, other: Self) {
        self.0 |= other.0;
    }

    pub(super) fn lacks(self, cases: &[Case]) -> Vec<Case> {
        cases.iter().copied().filter(|&case| self.0 & (1 << case as u32) == 0).collect()
    }
}
