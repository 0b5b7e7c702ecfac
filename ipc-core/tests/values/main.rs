//! A value arrives equal to what was sent, or the send fails, in both encodings.

mod buffers;
mod limits;
mod model;
mod numbers;
mod paths;
mod refusals;

use std::fmt::Debug;

use ipc_core::{Error, Protocol};

/// For each type, a function that sends it over a link in each encoding.
macro_rules! carriers {
    ($($name:ident: $type:ty),* $(,)?) => {$(
        mod $name {
            use super::*;

            #[derive(ipc_core::Protocol)]
            enum Compact {
                #[step]
                Value($type),
            }

            #[derive(ipc_core::Protocol)]
            #[protocol(described)]
            enum Described {
                #[step]
                Value($type),
            }

            /// The error is the sender's. One of the receiver's fails the test.
            pub(super) fn carry(value: $type, is_described: bool) -> ipc_core::Result<$type> {
                if is_described {
                    let (client, mut server) = described::pair()?;
                    client.value(value)?;
                    let described::server::InOpen::Value(value) = server.recv().unwrap();
                    Ok(value)
                } else {
                    let (client, mut server) = compact::pair()?;
                    client.value(value)?;
                    let compact::server::InOpen::Value(value) = server.recv().unwrap();
                    Ok(value)
                }
            }
        }
    )*};
}
use carriers;

const COMPACT: bool = false;
const DESCRIBED: bool = true;

#[track_caller]
fn assert_unsent<T: Debug>(sent: ipc_core::Result<T>, reason: &str) {
    match sent {
        Err(Error::Encode(error)) => assert!(error.to_string().contains(reason), "{error}"),
        other => panic!("expected a refusal ({reason}), got {other:?}"),
    }
}

#[derive(Debug, PartialEq, serde::Serialize, serde::Deserialize)]
struct Size {
    height: u32,
    width: u32,
    #[serde(default)]
    depth: u32,
}

#[derive(Protocol)]
#[protocol(described)]
enum Sizing {
    #[step]
    Resize(Size),
}

#[test]
fn described_fields_match_by_name_and_a_type_can_gain_one() {
    let (client, mut server) = sizing::pair().unwrap();
    // In CBOR, an older build's `{ width: 640, removed: [1], height: 480 }`.
    let mut old = b"\xbf\x65width\x19\x02\x80\x67removed\x9f\x01\xff".to_vec();
    old.extend(b"\x66height\x19\x01\xe0\xff");
    let resize = ipc_core::testing::Forgery::<Sizing>::named("Resize");
    resize.field::<ipc_core::Serde<()>>("0", &old).unwrap().send(&client).unwrap();
    let sizing::server::InOpen::Resize(size) = server.recv().unwrap();
    assert_eq!(size, Size { width: 640, height: 480, depth: 0 });
}
