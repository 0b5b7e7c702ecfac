//! The role that composites tiles into frames.
