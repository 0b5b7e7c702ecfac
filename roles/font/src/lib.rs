//! The role that finds the system's fonts.
