//! A received call gains the field `upload`.

#[derive(ipc_core::Protocol)]
#[protocol(states(Locked = Client, Open = Client))]
enum Door {
    #[step(Open => Locked)]
    Leave,
    #[call(Locked, upload = u8, outcomes(Welcome => Open))]
    Knock { upload: bool },
    // twin: Knock { loudly: bool },
}

fn main() {}
