//! One session, to be expanded in each unfriendly scope.

/// Declares a protocol that exercises every kind of generated item, and a test that runs it.
///
/// The test crate imports both derives at its root.
macro_rules! whole_session {
    ($test:ident $(, crate = $($core:tt)+)?) => {
        #[derive(crate::Message)]
        $(#[message(crate = $($core)+)])?
        enum Outcome {
            Count(::core::primitive::u32),
            Nothing,
        }

        #[derive(crate::Protocol)]
        #[protocol(Host, Worker, states(Idle = Host, Busy = Worker, Paused = Host), max_calls = 2)]
        $(#[protocol(crate = $($core)+)])?
        enum Job {
            #[step(Idle => Busy, max_size = 64)]
            Start { count: ::core::primitive::u32 },
            #[call(Idle | Paused, upload = Outcome, outcomes(Taken(Outcome) => Paused, Refused))]
            Offer,
            #[event(Idle | Paused | Busy, from = Worker)]
            Beat,
            #[notice(Busy)]
            Cancel,
            #[step(Busy => End)]
            Done(Outcome),
        }

        #[derive(crate::Protocol)]
        $(#[protocol(crate = $($core)+)])?
        enum Service {
            #[call(reply = Outcome)]
            Poll,
            #[call(upload = Outcome, stream = Outcome)]
            Echo,
        }

        #[::core::prelude::v1::test]
        fn $test() {
            let (host, worker) = job::pair().unwrap();
            let host = host.start(7).unwrap();
            let job::worker::InIdle::Start { count, next } = worker.recv().unwrap() else {
                ::core::panic!()
            };
            next.done(Outcome::Count(count)).unwrap();
            let job::host::InBusy::Done(outcome, _end) = host.recv().unwrap() else {
                ::core::panic!()
            };
            ::core::assert!(::core::matches!(outcome, Outcome::Count(7)));
        }
    };
}
