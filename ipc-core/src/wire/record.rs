//! The fields of a protocol's message, or of a type that derives `Message`, in the described encoding.
//!
//! Each field is its name, a [`FieldHeader`] and its value. So a reader can match fields by name,
//! pass over those that it does not know, and detect one whose type has changed.

use zerocopy::little_endian::U32;
use zerocopy::{FromBytes, Immutable, IntoBytes};

use super::codec::Codec;
use super::shape::layout_of;
use super::{DecodeError, Decoder, EncodeError, Encoder, Shape};

#[derive(FromBytes, IntoBytes, Immutable)]
#[repr(C)]
struct FieldHeader {
    layout: U32,
    length: U32,
    descriptors: u8,
}

/// Whether the type puts nothing on the wire, like `()`.
fn is_unit(shape: fn(&mut Shape)) -> bool {
    layout_of(shape) == layout_of(|_| {})
}

/// A field that is about to be read.
#[derive(Debug)]
pub struct Field<'a> {
    name: &'a [u8],
    layout: u32,
}

impl Field<'_> {
    /// For generated code to match on.
    pub fn name(&self) -> &[u8] {
        self.name
    }
}

#[doc(hidden)]
impl Encoder {
    /// Starts a nested record by writing how many fields it has. A message's own fields have no
    /// count, since they run to the end of the body.
    pub fn count_fields(&mut self, count: usize) -> Result<(), EncodeError> {
        self.compact(&count)
    }

    pub fn variant_name(&mut self, name: &str) -> Result<(), EncodeError> {
        self.bytes(name.as_bytes())
    }

    pub fn named_field<T>(
        &mut self,
        name: &str,
        codec: Codec<T>,
        value: T,
    ) -> Result<(), EncodeError> {
        self.field_with(name, codec.shape, |out| out.field(codec, value))
    }

    pub(crate) fn field_with(
        &mut self,
        name: &str,
        shape: fn(&mut Shape),
        write: impl FnOnce(&mut Self) -> Result<(), EncodeError>,
    ) -> Result<(), EncodeError> {
        self.bytes(name.as_bytes())?;
        let (place, descriptors) = (self.body.len(), self.body.frame.descriptors.len());
        self.raw(&[0; size_of::<FieldHeader>()]);
        let (layout, start) = (layout_of(shape).into(), self.body.len());
        write(self)?;
        // If the length overflows a `u32`, `check_size` refuses the whole body as too large.
        let length = ((self.body.len() - start) as u32).into();
        let descriptors = (self.body.frame.descriptors.len() - descriptors) as u8;
        self.body.patch(place, FieldHeader { layout, length, descriptors }.as_bytes());
        Ok(())
    }

    /// Writes an answer or an item, as a field with no name. A `()` takes no bytes.
    pub fn sole_field<T>(&mut self, codec: Codec<T>, value: T) -> Result<(), EncodeError> {
        if is_unit(codec.shape) {
            return Ok(());
        }
        self.named_field("", codec, value)
    }
}

#[doc(hidden)]
impl<'a> Decoder<'a> {
    /// Calls `read` for each field, and skips those that it leaves unread. With `is_counted` the
    /// fields are a nested record's, and follow their count. Otherwise they run to the end of the
    /// message.
    pub fn named_fields(
        &mut self,
        is_counted: bool,
        mut read: impl FnMut(&mut Self, &Field<'a>) -> Result<(), DecodeError>,
    ) -> Result<(), DecodeError> {
        self.join();
        let mut count = is_counted.then(|| self.compact::<usize>()).transpose()?;
        while count.map_or(!self.body.is_empty(), |left| left > 0) {
            count = count.map(|left| left - 1);
            let name = self.bytes()?;
            let header = FieldHeader::read_from_bytes(self.raw(size_of::<FieldHeader>())?);
            let header = header.map_err(|_| DecodeError::ended_early())?;
            let (value, held) = (self.raw(header.length.get() as usize)?, self.descriptors.len());
            let rest = std::mem::replace(&mut self.body, value);
            read(self, &Field { name, layout: header.layout.get() })?;
            let taken = held - self.descriptors.len();
            let is_passed_over = self.body.len() == value.len() && taken == 0;
            if is_passed_over {
                (0..header.descriptors).try_for_each(|_| self.descriptor().map(drop))?;
            } else if !self.body.is_empty() || taken != usize::from(header.descriptors) {
                return Err(DecodeError::new("a field's value does not match its declared length"));
            }
            self.body = rest;
        }
        Ok(())
    }

    pub fn fill<T>(
        &mut self,
        slot: &mut Option<T>,
        field: &Field<'_>,
        codec: Codec<T>,
    ) -> Result<(), DecodeError> {
        let name = || String::from_utf8_lossy(field.name);
        if field.layout != layout_of(codec.shape) {
            let what = if field.name.is_empty() {
                "its value".to_owned()
            } else {
                format!("its field `{}`", name())
            };
            return Err(DecodeError::mismatch(format!(
                "{what} has a different type in the peer's build"
            )));
        }
        match slot.replace(self.field(codec)?) {
            None => Ok(()),
            Some(_) => Err(DecodeError::new(format!("the field `{}` appears twice", name()))),
        }
    }

    pub fn variant_name(&mut self) -> Result<&'a [u8], DecodeError> {
        self.bytes()
    }

    /// Reads what [`Encoder::sole_field`] wrote.
    pub fn sole_field<T>(&mut self, codec: Codec<T>) -> Result<T, DecodeError> {
        let mut value = None;
        self.named_fields(false, |input, field| input.fill(&mut value, field, codec))?;
        match value {
            Some(value) => Ok(value),
            None if is_unit(codec.shape) => self.field(codec),
            None => Err(DecodeError::mismatch("it has no value in the peer")),
        }
    }
}

/// The error for a field that the peer did not send, and that has no default.
pub fn missing_field(name: &str) -> DecodeError {
    DecodeError::mismatch(format!(
        "the peer lacks its field `{name}`; make that an `Option`, or mark it `#[message(default)]`"
    ))
}

/// The error for a variant that only the peer has.
pub fn unknown_variant_name(name: &[u8]) -> DecodeError {
    DecodeError::mismatch(format!(
        "only the peer has the variant `{}`",
        String::from_utf8_lossy(name)
    ))
}
