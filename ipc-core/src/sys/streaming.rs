//! Copies bytes that another core is about to read.

/// Copies past this core's cache, where the processor can.
///
/// A plain store first takes each line back from the core that read it last. If the two share no cache,
/// that doubles the time of a copy that goes back and forth.
///
/// # Panics
/// If the lengths differ.
pub(crate) fn copy_past_cache(from: &[u8], into: &mut [u8]) {
    #[cfg(target_arch = "x86_64")]
    {
        use std::arch::x86_64::{__m128i, _mm_loadu_si128, _mm_sfence, _mm_stream_si128};

        // SAFETY: any bytes are a valid vector.
        let (start, middle, end) = unsafe { into.align_to_mut::<__m128i>() };
        let (from_start, rest) = from.split_at(start.len());
        let (from_middle, from_end) = rest.split_at(size_of_val(middle));
        start.copy_from_slice(from_start);
        end.copy_from_slice(from_end);
        // SAFETY: every x86-64 processor has these instructions. Each load is of one whole chunk, each store
        // is to one aligned vector, and the fence comes before any other access to what was stored.
        unsafe {
            for (vector, bytes) in middle.iter_mut().zip(from_middle.as_chunks::<16>().0) {
                _mm_stream_si128(vector, _mm_loadu_si128(bytes.as_ptr().cast()));
            }
            _mm_sfence();
        }
    }
    #[cfg(not(target_arch = "x86_64"))]
    into.copy_from_slice(from);
}
