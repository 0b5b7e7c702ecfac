//! Endpoints are as visible as their enum, and raise no warning at any visibility.

#![deny(warnings, missing_docs, unreachable_pub, unused_qualifications, unused_results)]
#![deny(clippy::all, clippy::pedantic)]

/// Declares `Echo` at one visibility, and its payload at another.
macro_rules! echo {
    ($vis:vis enum, $payload:vis struct) => {
        /// What is echoed.
        #[derive(ipc_core::Message)]
        $payload struct Word(u8);

        /// Leaves most of its endpoints unused.
        #[derive(ipc_core::Protocol)]
        #[protocol(states(Idle = Client, Busy = Server))]
        $vis enum Echo {
            /// A call.
            #[call(Idle, reply = Word)]
            Say(Word),
            /// A step.
            #[step(Idle => Busy)]
            Start {
                /// A named field.
                word: Word,
            },
            /// A notice.
            #[notice(Busy)]
            Cancel,
            /// The last step.
            #[step(Busy => End)]
            Done,
        }
    };
}

/// Asserts that the endpoints in the given module can be named and used from here.
macro_rules! assert_usable {
    ($($module:ident)::+) => {{
        let (client, server): ($($module)::+::client::Idle, _) = $($module)::+::pair().unwrap();
        drop(client);
        assert!(matches!(server.recv(), Err(ipc_core::Error::Closed)));
    }};
}

mod private {
    echo!(enum, struct);

    #[test]
    fn a_private_protocol_serves_its_own_module() {
        assert_usable!(echo);
    }
}

mod outer {
    mod parent {
        echo!(pub(super) enum, pub(super) struct);
    }

    mod middle {
        pub(super) mod inner {
            echo!(pub(in super::super) enum, pub(in crate::outer) struct);
        }
    }

    #[test]
    fn a_restricted_protocol_reaches_the_module_that_it_names() {
        assert_usable!(parent::echo);
        assert_usable!(middle::inner::echo);
    }
}

mod whole_crate {
    echo!(pub(crate) enum, pub(crate) struct);
}

/// Exported, so that `missing_docs` looks at every generated item.
pub mod public {
    echo!(pub enum, pub struct);

    #[derive(ipc_core::Message)]
    struct Secret;

    /// A public type may keep a field private, and its type with it.
    #[derive(ipc_core::Message)]
    pub struct Opaque(Secret);

    /// rustc warns of a private type in a public variant by itself, but cannot see a reply.
    #[derive(ipc_core::Protocol)]
    pub enum Vault {
        /// Answers with a private type.
        #[call(reply = Secret)]
        Reveal(Opaque),
    }
}

#[test]
fn wider_protocols_reach_the_whole_crate() {
    assert_usable!(whole_crate::echo);
    assert_usable!(public::echo);
}
