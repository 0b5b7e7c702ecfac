//! Reads a fuzzer's bytes as a script. Past the end it gives zeroes, so every input is one.

pub(crate) struct Input<'a>(pub &'a [u8]);

impl<'a> Input<'a> {
    /// The next operation, until the end.
    pub(crate) fn operation(&mut self) -> Option<u8> {
        self.0.split_off_first().copied()
    }

    pub(crate) fn byte(&mut self) -> u8 {
        self.operation().unwrap_or(0)
    }

    pub(crate) fn index(&mut self) -> usize {
        self.byte().into()
    }

    pub(crate) fn array<const N: usize>(&mut self) -> [u8; N] {
        std::array::from_fn(|_| self.byte())
    }

    /// A length of one byte, and that many more.
    pub(crate) fn bytes(&mut self) -> &'a [u8] {
        let length = self.index().min(self.0.len());
        self.0.split_off(..length).unwrap_or_default()
    }

    /// All that comes before the next `end`, which is skipped.
    pub(crate) fn until(&mut self, end: u8) -> &'a [u8] {
        let piece = self.0.split(|&byte| byte == end).next().unwrap_or_default();
        self.0 = self.0.get(piece.len() + 1..).unwrap_or_default();
        piece
    }

    pub(crate) fn parse_until<T: std::str::FromStr>(&mut self, end: u8) -> Option<T> {
        str::from_utf8(self.until(end)).ok()?.parse().ok()
    }

    pub(crate) fn lines(self) -> impl Iterator<Item = &'a [u8]> {
        self.0.split(|&byte| byte == b'\n')
    }
}

pub(crate) fn mentions(text: &[u8], word: &str) -> bool {
    text.windows(word.len()).any(|window| window.eq_ignore_ascii_case(word.as_bytes()))
}
