//! A versioned redb database on one file that a role is handed open.
