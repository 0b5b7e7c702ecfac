//! The manual: which way in to choose, a tutorial, and how each part behaves.
//!
//! Start with the [`overview`].

// The pages link to each other as files. The first definition of a link counts, so these replace those.

/// [capabilities]: crate::guide::capabilities
/// [capabilities#shared-memory]: crate::guide::capabilities#shared-memory
/// [links#forwarding]: crate::guide::links#forwarding
/// [policies]: crate::guide::policies
/// [policies#existing-programs]: crate::guide::policies#existing-programs
/// [policies#finding-a-policy]: crate::guide::policies#finding-a-policy
/// [sandboxed]: macro@crate::sandboxed
/// [tutorial#a-c-library]: crate::guide::tutorial#a-c-library
/// [tutorial#a-call-that-chooses-the-next-state]: crate::guide::tutorial#a-call-that-chooses-the-next-state
/// [tutorial#a-directory-and-a-timeout-for-each-call]: crate::guide::tutorial#a-directory-and-a-timeout-for-each-call
/// [tutorial#a-plugin-that-calls-its-host]: crate::guide::tutorial#a-plugin-that-calls-its-host
/// [tutorial#a-pool-of-workers]: crate::guide::tutorial#a-pool-of-workers
/// [tutorial#a-protocol-with-states]: crate::guide::tutorial#a-protocol-with-states
/// [tutorial#a-service]: crate::guide::tutorial#a-service
/// [tutorial#an-object]: crate::guide::tutorial#an-object
/// [tutorial#one-function]: crate::guide::tutorial#one-function
/// [tutorial#readers-writers-and-closures]: crate::guide::tutorial#readers-writers-and-closures
///
#[doc = include_str!("../guide/overview.md")]
pub mod overview {}

/// [capabilities]: crate::guide::capabilities
/// [links#services]: crate::guide::links#services
/// [overview#glossary]: crate::guide::overview#glossary
/// [policies#debugging]: crate::guide::policies#debugging
/// [policies#finding-a-policy]: crate::guide::policies#finding-a-policy
/// [portability]: crate::guide::portability
/// [protocol]: macro@crate::Protocol
/// [sandboxed]: macro@crate::sandboxed
///
#[doc = include_str!("../guide/tutorial.md")]
pub mod tutorial {}

/// [overview#glossary]: crate::guide::overview#glossary
/// [protocol]: macro@crate::Protocol
/// [protocol#two-versions]: macro@crate::Protocol#two-versions
/// [tutorial#a-call-that-chooses-the-next-state]: crate::guide::tutorial#a-call-that-chooses-the-next-state
///
#[doc = include_str!("../guide/links.md")]
pub mod links {}

#[doc = include_str!("../guide/capabilities.md")]
pub mod capabilities {}

/// [portability]: crate::guide::portability
/// [sandbox#hosts-without-namespaces]: crate::guide::sandbox#hosts-without-namespaces
///
#[doc = include_str!("../guide/policies.md")]
pub mod policies {}

/// [policies]: crate::guide::policies
/// [policies#existing-programs]: crate::guide::policies#existing-programs
/// [policies#finding-a-policy]: crate::guide::policies#finding-a-policy
/// [policies#limits]: crate::guide::policies#limits
/// [portability]: crate::guide::portability
/// [sandboxed#fresh-processes]: macro@crate::sandboxed#fresh-processes
///
#[doc = include_str!("../guide/sandbox.md")]
pub mod sandbox {}

#[doc = include_str!("../guide/portability.md")]
pub mod portability {}
