//! Sets the properties of a canvas's context. A value that is not valid changes nothing.

use blitz_dom::NodeId;
use canvas::kurbo::{Cap, Join};
use canvas::peniko::{BlendMode, Compose, Mix};
use canvas::{Align, Baseline, Paint, Style};

use super::css;
use crate::page::Page;

/// Says whether the value is valid.
pub(crate) fn set_number(style: &mut Style, name: &str, value: f64) -> bool {
    match name {
        _ if !value.is_finite() => return false,
        "globalAlpha" if (0.0..=1.0).contains(&value) => style.alpha = value as f32,
        "lineWidth" if value > 0.0 => style.line.width = value,
        "miterLimit" if value > 0.0 => style.line.miter_limit = value,
        "lineDashOffset" => style.line.dash_offset = value,
        "shadowBlur" if value >= 0.0 => style.shadow.blur = value,
        "shadowOffsetX" => style.shadow.offset.x = value,
        "shadowOffsetY" => style.shadow.offset.y = value,
        "imageSmoothingEnabled" => style.smoothing.is_enabled = value != 0.0,
        _ => return false,
    }
    true
}

/// Gives the value as it is read back, if it is valid.
pub(crate) fn set_text(
    page: &Page,
    element: NodeId,
    style: &mut Style,
    name: &str,
    value: &str,
) -> Option<String> {
    match name {
        "fillStyle" | "strokeStyle" | "shadowColor" => {
            let (color, text) = css::color(page, Some(element), value)?;
            match name {
                "fillStyle" => style.fill = Paint::Color(color),
                "strokeStyle" => style.stroke = Paint::Color(color),
                _ => style.shadow.color = color,
            }
            return Some(text);
        }
        "font" => {
            let (font, text) = css::font(page, element, value)?;
            style.text.font = font.into();
            return Some(text);
        }
        "letterSpacing" => {
            style.text.letter_spacing = css::spacing(page, value, style.text.font.size)?;
        }
        "wordSpacing" => style.text.word_spacing = css::spacing(page, value, style.text.font.size)?,
        "globalCompositeOperation" => style.blend = blend(value)?,
        "lineCap" => (style.line.start_cap, style.line.end_cap) = cap(value).map(|it| (it, it))?,
        "lineJoin" => style.line.join = join(value)?,
        "textAlign" => style.text.align = align(value)?,
        "textBaseline" => style.text.baseline = baseline(value)?,
        "direction" if matches!(value, "ltr" | "rtl" | "inherit") => {
            style.text.is_rtl = (value != "inherit").then_some(value == "rtl");
        }
        "imageSmoothingQuality" if matches!(value, "low" | "medium" | "high") => {
            style.smoothing.is_thorough = value != "low";
        }
        _ => return None,
    }
    Some(value.into())
}

fn cap(keyword: &str) -> Option<Cap> {
    Some(match keyword {
        "butt" => Cap::Butt,
        "round" => Cap::Round,
        "square" => Cap::Square,
        _ => return None,
    })
}

fn join(keyword: &str) -> Option<Join> {
    Some(match keyword {
        "bevel" => Join::Bevel,
        "miter" => Join::Miter,
        "round" => Join::Round,
        _ => return None,
    })
}

fn align(keyword: &str) -> Option<Align> {
    Some(match keyword {
        "start" => Align::Start,
        "end" => Align::End,
        "left" => Align::Left,
        "right" => Align::Right,
        "center" => Align::Center,
        _ => return None,
    })
}

fn baseline(keyword: &str) -> Option<Baseline> {
    Some(match keyword {
        "top" => Baseline::Top,
        "hanging" => Baseline::Hanging,
        "middle" => Baseline::Middle,
        "alphabetic" => Baseline::Alphabetic,
        "ideographic" => Baseline::Ideographic,
        "bottom" => Baseline::Bottom,
        _ => return None,
    })
}

fn blend(keyword: &str) -> Option<BlendMode> {
    Some(match keyword {
        "source-over" => Compose::SrcOver.into(),
        "source-in" => Compose::SrcIn.into(),
        "source-out" => Compose::SrcOut.into(),
        "source-atop" => Compose::SrcAtop.into(),
        "destination-over" => Compose::DestOver.into(),
        "destination-in" => Compose::DestIn.into(),
        "destination-out" => Compose::DestOut.into(),
        "destination-atop" => Compose::DestAtop.into(),
        "lighter" => Compose::Plus.into(),
        "copy" => Compose::Copy.into(),
        "xor" => Compose::Xor.into(),
        "multiply" => Mix::Multiply.into(),
        "screen" => Mix::Screen.into(),
        "overlay" => Mix::Overlay.into(),
        "darken" => Mix::Darken.into(),
        "lighten" => Mix::Lighten.into(),
        "color-dodge" => Mix::ColorDodge.into(),
        "color-burn" => Mix::ColorBurn.into(),
        "hard-light" => Mix::HardLight.into(),
        "soft-light" => Mix::SoftLight.into(),
        "difference" => Mix::Difference.into(),
        "exclusion" => Mix::Exclusion.into(),
        "hue" => Mix::Hue.into(),
        "saturation" => Mix::Saturation.into(),
        "color" => Mix::Color.into(),
        "luminosity" => Mix::Luminosity.into(),
        _ => return None,
    })
}
