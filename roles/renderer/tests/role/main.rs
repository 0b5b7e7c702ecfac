//! The renderer in its sandbox, with the test as its broker and as every service.

mod canvases;
mod documents;
mod fonts;
mod frames;
mod gaps;
mod images;
mod input;
mod services;
mod styles;
mod svg;
mod tab;

ipc_core::register!(renderer::ROLE);
