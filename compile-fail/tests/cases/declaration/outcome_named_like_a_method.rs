//! An outcome is chosen by a method of an endpoint.

#[derive(ipc_core::Protocol)]
#[protocol(states(Locked = Client, Open = Client))]
enum Door {
    #[step(Open => Locked)]
    Leave,
    #[call(Locked, outcomes(Flush => Open, Denied))]
    // twin: #[call(Locked, outcomes(Welcome => Open, Denied))]
    Knock,
}

fn main() {}
