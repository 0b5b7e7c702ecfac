//! The Mermaid text of a protocol.

use compile_fail::{Archive, Mailbox, Thumbnail};
use ipc_core::Protocol;

#[test]
fn transitions_get_an_arrow_each_and_the_rest_share_a_loop() {
    assert_eq!(
        Thumbnail::SPEC.mermaid(),
        "stateDiagram-v2
    [*] --> Idle
    Idle --> Working: Host sends Render
    Idle --> End: Host sends Quit
    Idle --> Idle: Host calls Formats
    Working --> Idle: Worker sends Done
    Working --> Working: Worker sends Progress<br>Host notifies Cancel
    End --> [*]
"
    );
}

#[test]
fn a_service_is_one_open_state() {
    assert_eq!(
        Archive::SPEC.mermaid(),
        "stateDiagram-v2
    [*] --> Open
    Open --> Open: Client calls Store<br>Client calls Attach
"
    );
}

#[derive(Protocol)]
enum Feed {
    #[call(stream = u32)]
    History,
    #[event]
    Posted(u32),
}

#[test]
fn streams_and_events_have_verbs_of_their_own() {
    assert_eq!(
        Feed::SPEC.mermaid(),
        "stateDiagram-v2
    [*] --> Open
    Open --> Open: Client asks for a stream of History<br>Server emits Posted
"
    );
}

#[derive(Protocol)]
#[protocol(states(Failed = End, Paused = Client, Playing = Client), start = Playing)]
enum Player {
    #[step(Playing | Paused => Paused)]
    Pause,
    #[step(Paused => Failed)]
    GiveUp,
}

#[test]
fn a_shared_message_is_drawn_from_each_of_its_states() {
    assert_eq!(
        Player::SPEC.mermaid(),
        "stateDiagram-v2
    [*] --> Playing
    Failed --> [*]
    Paused --> Failed: Client sends GiveUp
    Paused --> Paused: Client sends Pause
    Playing --> Paused: Client sends Pause
"
    );
}

#[test]
fn outcomes_branch_from_a_choice_and_an_upload_is_named() {
    assert_eq!(
        Mailbox::SPEC.mermaid(),
        "stateDiagram-v2
    state LoginFromLocked <<choice>>
    [*] --> Locked
    Locked --> LoginFromLocked: Client calls Login
    Open --> Open: Client calls Append with an upload<br>Client calls Total<br>Client asks for a stream of List
    LoginFromLocked --> Open: Server answers Welcome
    LoginFromLocked --> Locked: Server answers Denied
"
    );
}
