//! The role that keeps each origin's keys and values, and opens nothing.
