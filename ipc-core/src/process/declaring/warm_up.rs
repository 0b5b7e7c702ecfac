//! What runs in a child before its sandbox closes, and the value that its parent gives it.

use std::ptr;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::Message;
use crate::process::Outcome;
use crate::wire::causes::with_causes;
use crate::wire::{DecodeError, encoding};

/// What [`Spawner::warm_up_value`](crate::process::Spawner::warm_up_value) sent to a warm-up.
///
/// ```
/// use std::path::PathBuf;
/// use std::sync::OnceLock;
///
/// use ipc_core::process::Spawner;
/// use ipc_core::{Function, Role};
///
/// static WORDS: OnceLock<String> = OnceLock::new();
/// static KNOWS: Role<Function<String, bool>> =
///     Role::function("knows", |word: String| WORDS.wait().contains(&word)).warm_up_with(|value| {
///         let words = std::fs::read_to_string(value.get::<PathBuf>()?)?;
///         WORDS.get_or_init(|| words);
///         Ok(())
///     });
/// ipc_core::register!(KNOWS);
///
/// let (_child, knows) = Spawner::default().warm_up_value("Cargo.toml").spawn(&KNOWS)?;
/// assert!(knows.call("package".into()).wait()?);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct WarmUpValue(EncodedValue);

/// The error is why it could not be encoded.
#[derive(Debug, Clone, Default, PartialEq, Eq, Message)]
pub(crate) struct EncodedValue(Option<Result<Vec<u8>, String>>);

impl EncodedValue {
    pub(in crate::process) fn new(value: &impl Serialize) -> Self {
        /// Bytes. It travels with a child's other orders, in one message.
        const MAX_VALUE: usize = 8 << 20;
        Self(Some(match encoding::to_described(value) {
            Ok(bytes) if bytes.len() > MAX_VALUE => Err("it is over 8 MiB".to_owned()),
            encoded => encoded.map_err(|error| error.to_string()),
        }))
    }
}

impl WarmUpValue {
    /// The value, as any serde type of its shape.
    ///
    /// # Errors
    /// If the spawner was given none, or one of another shape.
    pub fn get<T: DeserializeOwned>(&self) -> Result<T, DecodeError> {
        match &self.0.0 {
            Some(Ok(bytes)) => encoding::from_described(bytes),
            Some(Err(reason)) => {
                Err(DecodeError::new(format!("its value cannot be sent: {reason}")))
            }
            None => Err(DecodeError::new("it has no value; give one to `Spawner::warm_up_value`")),
        }
    }
}

#[derive(Clone, Copy)]
pub(in crate::process) enum WarmUp {
    None,
    Plain(fn()),
    WithValue(fn(&WarmUpValue) -> Outcome),
}

impl WarmUp {
    pub(in crate::process) fn run(self, value: &EncodedValue) -> Result<(), String> {
        match self {
            Self::None => {}
            Self::Plain(warm_up) => warm_up(),
            Self::WithValue(warm_up) => {
                warm_up(&WarmUpValue(value.clone()))
                    .map_err(|error| format!("its warm-up failed: {}", with_causes(&*error)))?;
            }
        }
        Ok(())
    }

    pub(in crate::process) fn is_same_code(self, other: Self) -> bool {
        match (self, other) {
            (Self::None, Self::None) => true,
            (Self::Plain(one), Self::Plain(other)) => ptr::fn_addr_eq(one, other),
            (Self::WithValue(one), Self::WithValue(other)) => ptr::fn_addr_eq(one, other),
            _ => false,
        }
    }
}
