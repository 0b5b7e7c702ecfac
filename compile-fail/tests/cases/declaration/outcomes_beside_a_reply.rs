//! The outcomes are the answer.

#[derive(ipc_core::Protocol)]
#[protocol(states(Locked = Client, Open = Client))]
enum Door {
    #[step(Open => Locked)]
    Leave,
    #[call(Locked, reply = u32, outcomes(Welcome => Open, Denied))]
    // twin: #[call(Locked, outcomes(Welcome(u32) => Open, Denied))]
    Knock,
}

fn main() {}
