//! A page's scripts, and the part of the web platform that they see.
