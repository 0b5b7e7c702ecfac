//! A test pattern in which each word encodes its own offset, so that lost, repeated and reordered
//! bytes are all detected.

/// `offset` and the length are multiples of eight.
pub(super) fn fill(offset: u64, bytes: &mut [u8]) {
    for (word, place) in bytes.as_chunks_mut().0.iter_mut().zip(offset / 8..) {
        *word = (!place).to_le_bytes();
    }
}

/// Checks that `bytes` are the pattern at `offset`, and returns the offset after them.
pub(super) fn check(offset: u64, bytes: &[u8]) -> Result<u64, String> {
    let (words, rest) = bytes.as_chunks();
    let differences = words
        .iter()
        .zip(offset / 8..)
        .fold(0, |all, (&word, place)| all | (u64::from_le_bytes(word) ^ !place));
    if differences != 0 || !rest.is_empty() {
        return Err(format!("the {} bytes from offset {offset} are wrong", bytes.len()));
    }
    Ok(offset + bytes.len() as u64)
}

#[cfg(test)]
mod tests {
    use super::{check, fill};

    #[test]
    fn any_changed_byte_or_place_is_noticed() {
        let mut bytes = [0; 64];
        fill(128, &mut bytes);
        assert_eq!(check(128, &bytes), Ok(192));
        assert!(check(136, &bytes).is_err());
        for index in 0..bytes.len() {
            let mut changed = bytes;
            changed[index] ^= 1;
            assert!(check(128, &changed).is_err(), "{index}");
        }
    }
}
