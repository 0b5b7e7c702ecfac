//! The drawing of a 2D canvas, on the rasteriser that paints pages. It knows nothing of scripts or
//! of the document.
//!
//! A [`Canvas`] queues what is drawn, and rasterises it only when its pixels are needed. All that it
//! keeps is charged to a [`Budget`], and each call does a bounded amount of work. What would go
//! over a [`Limit`] is left out.

#![forbid(unsafe_code)]

mod budget;
mod clip;
mod context;
mod figure;
mod image;
mod mark;
mod paint;
mod path;
mod raster;
mod surface;
mod svg;
mod text;

pub use budget::{Budget, Limit};
pub use context::{Canvas, Ink, Reader, Style, Tainted};
pub use image::{Image, Region};
pub use mark::Shadow;
pub use paint::{Gradient, Paint, Pattern, Smoothing};
pub use parley::{FontContext, FontData, FontFamilyName, GenericFamily};
pub use path::{Path, Segment};
pub use svg::svg_elements;
pub use text::{Align, Baseline, Font, Line, Metrics, TextStyle, Typesetter};
pub use vello_cpu::{kurbo, peniko};
