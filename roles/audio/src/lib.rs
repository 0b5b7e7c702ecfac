//! The role that mixes PCM streams into a sink.
