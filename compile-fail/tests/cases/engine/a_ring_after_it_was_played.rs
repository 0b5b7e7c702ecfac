//! A ring has one reader.

use ipc_core::capability::ring::ReadEnd;

fn run(mixer: contracts::mixing::broker::Playing, sound: ReadEnd) {
    let _call = mixer.play(sound);
    let _reader = sound.open();
    // twin:
}

fn main() {}
