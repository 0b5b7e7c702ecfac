//! The role that decodes one image and exits.
