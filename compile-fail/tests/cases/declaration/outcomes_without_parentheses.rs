//! Outcomes are a list.

#[derive(ipc_core::Protocol)]
#[protocol(states(Locked = Client, Open = Client))]
enum Door {
    #[step(Open => Locked)]
    Leave,
    #[call(Locked, outcomes = Welcome)]
    // twin: #[call(Locked, outcomes(Welcome => Open, Denied))]
    Knock,
}

fn main() {}
