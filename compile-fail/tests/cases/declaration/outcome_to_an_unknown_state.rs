//! An outcome leads to a declared state.

#[derive(ipc_core::Protocol)]
#[protocol(states(Locked = Client, Open = Client))]
enum Door {
    #[step(Open => Locked)]
    Leave,
    #[call(Locked, outcomes(Welcome => Inside, Denied))]
    // twin: #[call(Locked, outcomes(Welcome => Open, Denied))]
    Knock,
}

fn main() {}
