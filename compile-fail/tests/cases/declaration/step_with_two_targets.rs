//! From each state, a step leads to one state.

#[derive(ipc_core::Protocol)]
#[protocol(states(Locked = Client, Open = Client))]
enum Door {
    #[step(Open => Locked)]
    Leave,
    #[step(Locked => Open, Locked => End)]
    // twin: #[step(Locked => Open, Open => End)]
    Knock,
}

fn main() {}
