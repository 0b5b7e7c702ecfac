//! Protocols with type parameters.

use std::marker::PhantomData;
use std::thread;

use ipc_core::Protocol;
use ipc_core::capability::SealedBytes;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

#[derive(Protocol)]
pub(crate) enum Map<K, V> {
    #[step]
    Put { key: K, value: V },
    #[call(reply = Option<V>)]
    Take(K),
    #[event]
    Emptied,
}

#[derive(Protocol)]
#[protocol(Host, Worker, states(Idle = Host, Busy = Worker), described)]
pub(crate) enum Work<I: Serialize + DeserializeOwned, O>
where
    I: Clone,
{
    #[step(Idle => Busy)]
    Start(Vec<I>),
    #[call(Idle, stream = O)]
    Results(PhantomData<O>),
    #[step(Busy => Idle)]
    Done,
    #[notice(Busy)]
    Skip(I),
}

struct Slot<K, V>(Option<(K, V)>, map::server::OpenSender<K, V>);

impl<K, V> map::server::Handler<K, V> for Slot<K, V>
where
    K: ipc_core::Message + PartialEq + 'static,
    V: ipc_core::Message + 'static,
{
    fn put(&mut self, key: K, value: V) {
        self.0 = Some((key, value));
    }

    fn take(&mut self, key: K) -> Option<V> {
        let (_, value) = self.0.take_if(|(known, _)| *known == key)?;
        self.1.emptied().ok().map(|()| value)
    }
}

#[test]
fn one_handler_serves_any_types_among_them_capabilities() {
    let (mut client, server) = map::pair::<String, SealedBytes>().unwrap();
    let slot = Slot(None, server.sender());
    thread::spawn(|| server.serve(slot));
    client.put("a".into(), SealedBytes::new(b"1")).unwrap();
    assert!(client.take("b".into()).wait().unwrap().is_none());
    assert_eq!(&*client.take("a".into()).wait().unwrap().unwrap().map().unwrap(), b"1");
    let map::client::InOpen::Emptied = client.recv().unwrap();
}

#[test]
fn a_parameter_may_have_bounds_of_its_own_or_stand_only_in_an_answer() {
    #[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
    struct Job(u8);

    let (host, worker) = work::pair::<Job, u32>().unwrap();
    let results = host.results();
    let _busy = host.start(vec![Job(1)]).unwrap();
    let Ok(work::worker::InIdle::Results(reply, worker)) = worker.recv() else { panic!() };
    reply.send(2).and_then(|()| reply.finish()).unwrap();
    assert!(matches!(worker.recv(), Ok(work::worker::InIdle::Start(jobs, _)) if jobs == [Job(1)]));
    assert_eq!(results.into_iter().map(Result::unwrap).collect::<Vec<_>>(), [2]);
}
