//! An upload ends with its call.

#[derive(ipc_core::Protocol)]
#[protocol(states(Locked = Client, Open = Client))]
enum Door {
    #[step(Open => Locked)]
    Leave,
    #[step(Locked => Open, upload = u8)]
    // twin: #[call(Locked, upload = u8, outcomes(Welcome => Open))]
    Knock,
}

fn main() {}
