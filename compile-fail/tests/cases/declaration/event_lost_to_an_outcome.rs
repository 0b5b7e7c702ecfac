//! An event must be declared in every state that an outcome leads to.

#[derive(ipc_core::Protocol)]
#[protocol(states(Locked = Client, Open = Client))]
enum Door {
    #[call(Locked, outcomes(Welcome => Open, Denied))]
    Knock,
    #[step(Open => End)]
    Leave,
    #[event(Locked)] Bark,
    // twin: #[event(Locked | Open)] Bark,
}

fn main() {}
