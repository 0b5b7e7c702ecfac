//! Nothing would read it.

#[derive(ipc_core::Protocol)]
#[protocol(states(Locked = Client, Open = Client))]
enum Door {
    #[step(Open => Locked)]
    Leave,
    #[call(Locked, outcomes(Welcome(#[serde(skip)] u32) => Open))]
    // twin: #[call(Locked, outcomes(Welcome(u32) => Open))]
    Knock,
}

fn main() {}
