//! The protocols that the compile-fail cases misuse.
