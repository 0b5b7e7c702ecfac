//! Any bytes, to every codec and to the SVG renderer.

use contracts::{Drawing, Scale, Size, SvgFace, SvgFonts, SvgText, display_list};
use ipc_core::capability::SealedBytes;

use crate::Reached;

/// Pixels that the decoder promises not to exceed in a bitmap.
const MAX_PIXELS: u32 = 1 << 23;

/// The input is an image file.
pub fn decode_image(input: &[u8]) -> Reached {
    // An SVG that is drawn small takes the same paths in far less time.
    let decode = |fonts| {
        let (viewport, scale) = (Size::new(16, 16).ok(), Scale::default());
        decoder::decode(input, Drawing { viewport, scale, print_scale: Some(scale), fonts })
    };
    let outcome = decode(None).and_then(|first| match &first.svg {
        Some(svg) if !svg.text.is_empty() => decode(Some(fonts(&svg.text))),
        _ => Ok(first),
    });
    match outcome {
        Ok(decoder::Bitmap { natural, size, pixels, display_list: list, .. }) => {
            assert!(display_list::read(&list.unwrap_or_default(), |_| Some(())).is_some());
            assert_eq!(pixels.len(), size.bytes());
            assert!(size.width() * size.height() <= MAX_PIXELS, "{size}");
            assert!(natural.0 > 0 && natural.1 > 0, "{natural:?}");
            "decoded"
        }
        Err(error) => {
            assert!(!error.to_string().is_empty());
            "broken"
        }
    }
}

/// Gives what is not ASCII a face of its own, so that the text is split.
fn fonts(texts: &[SvgText]) -> SvgFonts {
    let choose = |text: &SvgText| text.clusters.iter().map(|it| u8::from(!it.is_ascii())).collect();
    let font = dejavu::sans::regular();
    SvgFonts {
        files: SealedBytes::new(font),
        faces: vec![SvgFace { file: 0..font.len(), index: 0 }; 2],
        choices: texts.iter().map(|text| (text.clone(), choose(text))).collect(),
    }
}
