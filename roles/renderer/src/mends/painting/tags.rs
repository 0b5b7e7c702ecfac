//! Tells which element a recorded command draws.
//!
//! Blitz hands on nothing of an element but its colours, so a number rides in their lowest bits. It
//! changes a channel by less than a part in 8,000, so whatever else uses `currentcolor` looks the same.

use anyrender::Paint;
use anyrender::recording::{GlyphRunCommand, RenderCommand};
use style::color::{AbsoluteColor, ColorSpace};

/// The bits of each channel that carry the tag.
const BITS: u32 = 10;
const MASK: u32 = (1 << BITS) - 1;

/// Stands in for a channel of 0. Blitz lightens an `inset` border by dividing by its largest channel,
/// which the tag alone must not decide.
const NEARLY_ZERO: f32 = 1e-6;

/// How many numbers fit in the red and the green.
pub(in crate::mends) const MAX_TAGS: usize = 1 << (2 * BITS);

/// What a command draws. The values go in the blue, and are ones that no 8-bit colour has there.
#[derive(Clone, Copy, PartialEq)]
pub(in crate::mends) enum Part {
    Glyphs = 0x155,
    /// An underline, or the like.
    Decoration = 0x156,
    /// A span's background colour.
    Background = 0x157,
    /// A box's shadow.
    Shadow = 0x158,
    /// The box that stands in for an iframe's document.
    Iframe = 0x159,
    /// A gradient's stop.
    Stop = 0x15a,
}

#[derive(Clone, Copy)]
pub(in crate::mends) struct Tag {
    pub(in crate::mends) part: Part,
    /// Less than [`MAX_TAGS`].
    pub(in crate::mends) number: usize,
}

impl Tag {
    pub(in crate::mends) fn put_in(self, colour: AbsoluteColor) -> AbsoluteColor {
        let [red, green, blue, alpha] = *colour.to_color_space(ColorSpace::Srgb).raw_components();
        let carry = |channel: f32, bits: u32| {
            let channel = if channel == 0.0 { NEARLY_ZERO } else { channel };
            f32::from_bits(channel.to_bits() & !MASK | bits & MASK)
        };
        let number = self.number as u32;
        let (red, green) = (carry(red, number), carry(green, number >> BITS));
        AbsoluteColor::new(ColorSpace::Srgb, red, green, carry(blue, self.part as u32), alpha)
    }

    pub(in crate::mends) fn of(command: &RenderCommand) -> Option<Self> {
        let (brush, parts) = match command {
            RenderCommand::GlyphRun(run) => (&run.brush, &[Part::Glyphs][..]),
            RenderCommand::Stroke(line) => (&line.brush, &[Part::Decoration][..]),
            RenderCommand::Fill(fill) => {
                (&fill.brush, &[Part::Decoration, Part::Background, Part::Shadow, Part::Iframe][..])
            }
            RenderCommand::BoxShadow(it) => (&Paint::Solid(it.brush), &[Part::Shadow][..]),
            _ => return None,
        };
        let Paint::Solid(colour) = brush else { return None };
        Self::among(colour.components, parts)
    }

    /// The tag in an sRGB colour, if it is of one of these parts.
    pub(in crate::mends) fn among(colour: [f32; 4], parts: &[Part]) -> Option<Self> {
        let [red, green, blue, _] = colour.map(|channel| channel.to_bits() & MASK);
        let part = *parts.iter().find(|&&part| part as u32 == blue)?;
        Some(Self { part, number: (green << BITS | red) as usize })
    }
}

/// The `brush_alpha` of glyphs that repeat others, as a shadow does. Blitz's is always 1.
const COPY: f32 = 1.0 - f32::EPSILON;

/// Says that glyphs only decorate their text, so that a PDF does not have it twice.
pub(in crate::mends) fn mark_as_copy(run: &mut GlyphRunCommand) {
    run.brush_alpha = COPY;
}

pub(crate) fn is_copy(run: &GlyphRunCommand) -> bool {
    run.brush_alpha == COPY
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tagged_black_is_still_a_grey() {
        let tagged = Tag { part: Part::Iframe, number: 7 }.put_in(AbsoluteColor::BLACK);
        let [red, green, blue, _] = *tagged.raw_components();
        assert!((red / blue - 1.0).abs() < 0.001 && (green / blue - 1.0).abs() < 0.001);
    }

    #[test]
    fn no_8_bit_colour_looks_tagged() {
        let parts = Part::Glyphs as u32..=Part::Stop as u32;
        let bits = |blue| AbsoluteColor::srgb_legacy(0, 0, blue, 1.0).components.2.to_bits() & MASK;
        assert_eq!((0..=u8::MAX).find(|&blue| parts.contains(&bits(blue))), None);
    }
}
