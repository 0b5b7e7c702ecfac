//! A call that never moves the state has a reply.

#[derive(ipc_core::Protocol)]
#[protocol(states(Locked = Client, Open = Client))]
enum Door {
    #[step(Open => Locked)]
    Leave,
    #[call(Locked, outcomes(Welcome, Denied))]
    // twin: #[call(Locked, outcomes(Welcome => Open, Denied))]
    Knock,
}

fn main() {}
