//! What `derive(Protocol)` generates for a protocol with states.

use std::time::Duration;

use ipc_core::{Error, Protocol, StepError, WaitError};

use self::count::{host, worker};

#[derive(Protocol)]
#[protocol(Host, Worker, states(Idle = Host, Working = Worker), max_calls = 8)]
pub(crate) enum Count {
    #[step(Idle => Working, max_size = 64)]
    Start { label: String, to: u32 },
    #[call(Idle, reply = String)]
    Version,
    #[step(Idle => End)]
    Quit,
    #[step(Working)]
    Reached(u32),
    #[call(Working, from = Host, reply = bool)]
    HasPassed(u32),
    #[step(Working => Idle)]
    Done,
    #[notice(Working)]
    Cancel,
}

fn working() -> (host::Working, worker::Working) {
    let (idle, worker): (count::Host, count::Worker) = count::pair().unwrap();
    let host = idle.start("sheep".to_owned(), 3).unwrap();
    match worker.recv().unwrap() {
        worker::InIdle::Start { label, to, next } => {
            assert_eq!((label.as_str(), to), ("sheep", 3));
            (host, next)
        }
        worker::InIdle::Version(..) | worker::InIdle::Quit(_) => panic!("it was not sent"),
    }
}

#[test]
fn typed_endpoints_go_through_every_state() -> ipc_core::Result<()> {
    let (host, worker) = working();
    let Err(WaitError::TimedOut(host)) = host.try_recv() else { panic!("nothing was sent") };
    worker.reached(1)?;
    let worker: worker::Idle = worker.done()?;
    let host::InWorking::Reached(1, host) = host.recv()? else { panic!() };
    let host::InWorking::Done(host) = host.recv_timeout(Duration::from_secs(60))? else { panic!() };

    let version = host.version();
    let worker::InIdle::Version(reply, worker) = worker.recv()? else { panic!() };
    reply.send("1".to_owned())?;
    assert_eq!(version.wait()?, "1");

    let _: host::End = host.quit()?;
    assert!(matches!(worker.recv()?, worker::InIdle::Quit(_)));
    Ok(())
}

#[test]
fn a_try_form_hands_the_endpoint_back() -> ipc_core::Result<()> {
    let (idle, worker) = count::pair()?;
    let Err(StepError::Unsent(idle, Error::Encode(_))) = idle.try_start("x".repeat(100), 1) else {
        panic!("the label is over `max_size`")
    };
    let _working: host::Working = idle.try_start("x".to_owned(), 2)?;
    assert!(matches!(worker.recv()?, worker::InIdle::Start { to: 2, .. }));
    Ok(())
}

#[test]
fn any_checks_the_state_at_run_time() -> ipc_core::Result<()> {
    let (host, worker) = count::pair()?;
    let (mut host, mut worker) = (host::Any::from(host), worker::Any::from(worker));
    host.start("sheep".to_owned(), 3)?;
    assert!(matches!(host, host::Any::Working(_)));
    assert!(matches!(host.quit(), Err(Error::WrongState { message: "Quit", .. })));
    assert!(matches!(worker.recv()?, worker::InAny::Start { to: 3, .. }));
    assert!(worker.try_recv()?.is_none());
    worker.done()?;
    match host.recv()? {
        host::InAny::Done => assert!(matches!(host, host::Any::Idle(_))),
        host::InAny::Reached(number) => panic!("{number} was not sent"),
    }
    Ok(())
}

#[test]
fn senders_and_receivers_work_on_other_threads() -> ipc_core::Result<()> {
    let (host, worker) = working();
    let (sender, mut receiver) = (host.sender(), worker.receiver());
    let clone = sender.clone();
    let asker = std::thread::spawn(move || clone.has_passed(2).wait());
    match receiver.recv()? {
        worker::InWorking::HasPassed(number, reply) => reply.send(number == 2)?,
        worker::InWorking::Cancel => panic!("it was not sent"),
    }
    assert!(asker.join().unwrap()?);
    sender.cancel()?;
    assert!(matches!(receiver.recv()?, worker::InWorking::Cancel));
    Ok(())
}
