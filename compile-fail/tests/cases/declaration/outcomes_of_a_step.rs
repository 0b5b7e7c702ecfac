//! A step has no answer.

#[derive(ipc_core::Protocol)]
#[protocol(states(Locked = Client, Open = Client))]
enum Door {
    #[step(Open => Locked)]
    Leave,
    #[step(Locked, outcomes(Welcome => Open, Denied))]
    // twin: #[call(Locked, outcomes(Welcome => Open, Denied))]
    Knock,
}

fn main() {}
