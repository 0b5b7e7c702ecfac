//! Calls whose answer chooses the next state.

use std::thread;

use ipc_core::capability::SealedBytes;
use ipc_core::{Endpoint, Error, Limits, Protocol, Transport, TryError};

use self::mail::client::{self, DataOutcome, LoginOutcome, RecipientOutcome};
use self::mail::server::{self, InAny, InEmpty, InLocked};
use crate::fixtures::{GUARD, MOMENT, assert_fails, one_thread, over_each_transport, pair};

#[derive(Protocol)]
#[protocol(states(Locked = Client, Empty = Client, Addressed = Client))]
enum Mail {
    #[call(Locked, max_reply = 64, outcomes(
        /// It has a capability.
        Welcome(SealedBytes) => Empty,
        Denied { reason: String },
        Banned => End,
    ))]
    Login(String),
    #[call(Empty | Addressed, outcomes(Known => Addressed, Unknown(String)))]
    Recipient(String),
    #[call(Addressed, upload = String, outcomes(Queued(usize) => Empty, TooLong => Empty))]
    Data,
    #[event(Locked | Empty | Addressed)]
    Alert(u32),
    #[notice(Locked)]
    Hint,
    #[call(Locked, from = Server)]
    Challenge,
    #[call(Locked | Empty, reply = u32)]
    Status,
}

fn asked(server: mail::Server) -> server::LoginFromLocked {
    let InLocked::Login(_, choice) = server.recv().unwrap() else { panic!("no login") };
    choice
}

fn welcome(waiting: client::LoginFromLocked) -> client::Empty {
    let LoginOutcome::Welcome(_, empty) = waiting.wait().unwrap() else { panic!("not welcome") };
    empty
}

fn logged_in(transport: Transport) -> (client::Empty, server::Empty) {
    let (client, server) = pair::<mail::Client>(transport);
    let waiting = client.login("right".into()).unwrap();
    let server = asked(server).welcome(SealedBytes::new(b"")).unwrap();
    (welcome(waiting), server)
}

#[test]
fn each_outcome_gives_both_sides_the_endpoint_of_its_state() {
    over_each_transport(|transport| {
        let (locked, server) = pair::<mail::Client>(transport);
        let waiting = locked.login("wrong".into()).unwrap();
        let Err(TryError::Again(waiting, Error::TimedOut)) = waiting.try_wait() else { panic!() };
        let server: server::Locked = asked(server).denied("try again".into()).unwrap();
        let LoginOutcome::Denied { reason, next: locked } = waiting.wait().unwrap() else {
            panic!()
        };
        assert_eq!(reason, "try again");

        let waiting = locked.login("right".into()).unwrap();
        let server: server::Empty = asked(server).welcome(SealedBytes::new(b"token")).unwrap();
        let LoginOutcome::Welcome(token, empty) = waiting.wait().unwrap() else { panic!() };
        assert_eq!(&token.map().unwrap()[..], b"token");
        let status = empty.status();
        let InEmpty::Status(reply, _server) = server.recv().unwrap() else { panic!() };
        reply.send(7).unwrap();
        assert_eq!(status.wait().unwrap(), 7);
    });
}

#[test]
fn an_outcome_that_names_no_state_leads_back_to_wherever_the_call_was_made() {
    let (empty, server) = logged_in(Transport::Auto);
    let mut server = server::Any::from(server);
    thread::spawn(move || {
        while let Ok(InAny::Recipient(name)) = server.recv() {
            if name == "known" { server.recipient_known() } else { server.recipient_unknown(name) }
                .unwrap();
        }
    });
    let outcome: RecipientOutcome<client::Empty> =
        empty.recipient("x".into()).unwrap().wait().unwrap();
    let RecipientOutcome::Unknown(_, empty) = outcome else { panic!("{outcome:?}") };
    let outcome = empty.recipient("known".into()).unwrap().wait().unwrap();
    let RecipientOutcome::Known(addressed) = outcome else { panic!("{outcome:?}") };
    let outcome: RecipientOutcome<client::Addressed> =
        addressed.recipient("y".into()).unwrap().wait().unwrap();
    assert!(matches!(outcome, RecipientOutcome::Unknown(name, _) if name == "y"));
}

#[test]
fn what_came_before_the_outcome_waits_in_the_inbox_or_crosses() {
    over_each_transport(|transport| {
        let (locked, server) = pair::<mail::Client>(transport);
        server.alert(1).unwrap();
        let waiting = locked.login("right".into()).unwrap();
        let choice = asked(server);
        let challenge = choice.challenge();
        choice.hint().and_then(|()| choice.alert(2)).unwrap();
        let server = choice.welcome(SealedBytes::new(b"")).unwrap();
        server.alert(3).unwrap();

        let mut empty = welcome(waiting);
        assert_fails!(challenge.wait(), Crossed);
        for expected in 1..=3 {
            let client::InEmpty::Alert(number) = empty.recv().unwrap();
            assert_eq!(number, expected);
        }
    });
}

#[test]
fn a_sender_outlives_the_wait_for_an_outcome() {
    let (locked, server) = mail::pair().unwrap();
    let (sender, waiting) = (locked.sender(), locked.login("right".into()).unwrap());
    let server = asked(server).welcome(SealedBytes::new(b"")).unwrap();
    let (_empty, status) = (welcome(waiting), sender.status());
    let InEmpty::Status(reply, _server) = server.recv().unwrap() else { panic!() };
    reply.send(1).unwrap();
    assert_eq!(status.wait().unwrap(), 1);
}

#[test]
fn an_outcome_behind_a_full_inbox_fails_the_wait_and_comes_through_the_inbox() {
    let flooded = || {
        let (locked, server) = mail::pair().unwrap();
        locked.set_limits(Limits::default().messages(2));
        let (sender, waiting) = (locked.sender(), locked.login("right".into()).unwrap());
        let choice = asked(server);
        (0..2).try_for_each(|number| choice.alert(number)).unwrap();
        (waiting, (sender, choice.welcome(SealedBytes::new(b"")).unwrap()))
    };
    let (waiting, _held) = flooded();
    assert!(matches!(waiting.wait_timeout(GUARD), Err(TryError::Failed(Error::InboxFull))));

    let (mut waiting, _held) = flooded();
    let names = [(); 3].map(|()| format!("{:?}", waiting.inbox().recv().unwrap()));
    assert_eq!(names, ["Alert", "Alert", "LoginWelcome"]);
    assert_fails!(waiting.wait(), Crossed);
}

#[test]
fn a_server_that_goes_without_choosing_fails_the_wait() {
    let (locked, server) = mail::pair().unwrap();
    let waiting = locked.login("right".into()).unwrap();
    let choice = asked(server);
    choice.alert(1).unwrap();
    drop(choice);
    assert_fails!(waiting.wait(), Closed);
}

#[test]
fn max_reply_bounds_each_outcome_and_the_choice_can_be_made_again() {
    let (locked, server) = mail::pair().unwrap();
    let waiting = locked.login("wrong".into()).unwrap();
    let refused = asked(server).try_denied("x".repeat(100));
    let Err(TryError::Again(choice, Error::Encode(_))) = refused else { panic!("{refused:?}") };
    choice.banned().unwrap();
    assert!(matches!(waiting.wait(), Ok(LoginOutcome::Banned(_))));
}

#[test]
fn an_outcome_can_be_awaited() {
    one_thread().block_on(async {
        let (locked, server) = mail::pair().unwrap();
        let waiting = tokio::spawn(async { locked.login("right".into())?.await });
        tokio::time::sleep(MOMENT).await;
        server.readable().await.unwrap();
        asked(server).banned_async().await.unwrap();
        assert!(matches!(waiting.await.unwrap(), Ok(LoginOutcome::Banned(_))));
    });
}

#[test]
fn an_upload_before_an_outcome_arrives_whole_or_ends_with_the_outcome() {
    over_each_transport(|transport| {
        let (mut empty, mut server) = logged_in(transport);
        thread::spawn(move || {
            while let Ok(InEmpty::Recipient(_, choice)) = server.recv() {
                let message = choice.known().unwrap().recv().unwrap();
                let server::InAddressed::Data(mut lines, choice) = message else { panic!() };
                let count = (0..=1000).find(|_| lines.recv().unwrap().is_none());
                // The reader is still held, so only the outcome can end the upload.
                server = match count {
                    Some(count) => choice.queued(count).unwrap(),
                    None => choice.too_long().unwrap(),
                };
                std::mem::forget(lines);
            }
        });
        for (lines, expected) in [(1000, Some(1000)), (usize::MAX, None), (0, Some(0))] {
            let outcome = empty.recipient("known".into()).unwrap().wait().unwrap();
            let RecipientOutcome::Known(addressed) = outcome else { panic!() };
            let (upload, waiting) = addressed.data().unwrap();
            upload.send_all((0..lines).map(|_| "x".repeat(1000))).unwrap();
            let count;
            (count, empty) = match waiting.wait().unwrap() {
                DataOutcome::Queued(count, empty) => (Some(count), empty),
                DataOutcome::TooLong(empty) => (None, empty),
            };
            assert_eq!(count, expected);
        }
    });
}

#[derive(Protocol)]
#[protocol(states(Empty = Client, Full = Client), described)]
enum Cell<T> {
    #[call(Empty | Full, upload = T, outcomes(Taken => Full, Returned { values: Vec<T> }))]
    Offer(std::marker::PhantomData<T>),
}

#[test]
fn a_generic_and_described_protocol_has_outcomes_too() {
    let (client, server) = cell::pair::<u8>().unwrap();
    let (upload, waiting) = client.offer().unwrap();
    upload.send_all([1, 2]).unwrap();
    let cell::server::InEmpty::Offer(values, choice) = server.recv().unwrap();
    let _server = choice.returned(values.into_iter().map(Result::unwrap).collect()).unwrap();
    let outcome = waiting.wait().unwrap();
    assert!(
        matches!(outcome, cell::client::OfferOutcome::Returned { values, .. } if values == [1, 2])
    );
}

#[derive(Protocol)]
#[protocol(states(Locked = Client, Open = Client, Writing = Client))]
enum Notes {
    #[step(Locked => Open, Open => Writing)]
    Advance,
    #[step(Locked => Locked, Open | Writing => Open)]
    Reset,
}

#[test]
fn a_step_can_lead_to_another_state_from_each_of_its_own() {
    let (locked, server) = notes::pair().unwrap();
    locked.reset().unwrap();
    let writing: notes::client::Writing = locked.advance().unwrap().advance().unwrap();
    let _open: notes::client::Open = writing.reset().unwrap();

    let mut server = notes::server::Any::from(server);
    let states = [(); 4].map(|()| server.recv().map(|_| format!("{server:?}")).unwrap());
    assert_eq!(
        states.each_ref().map(|it| it.split('(').next().unwrap()),
        ["Locked", "Open", "Writing", "Open"]
    );
}
