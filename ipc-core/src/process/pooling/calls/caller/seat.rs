//! Where a call runs: on a pool's worker, or in an object's process.

use super::super::Callee;
use super::super::head::{Id, Route};
use super::residence::Visit;
use crate::Endpoint;
use crate::process::Child;
use crate::process::pooling::pool::Lease;
use crate::session::link::Link;
use crate::wire::arena::Arena;

/// What the parent shares with one child, which can only read it. A call takes each part out while the
/// child may be reading it, so a call that is never answered leaves it alone for good.
#[derive(Debug, Default)]
pub(in crate::process::pooling) struct Memory {
    pub(super) arguments: Option<Box<Arena>>,
    /// For what a reader gives.
    pub(super) window: Option<Box<Arena>>,
}

pub(super) enum Seat {
    Worker(Lease<'static, Callee>),
    Object(Visit),
}

impl Seat {
    #[inline]
    pub(super) fn child(&self) -> &Child {
        match self {
            Self::Worker(lease) => &lease.worker.child,
            Self::Object(visit) => &visit.residence.child,
        }
    }

    #[inline]
    pub(super) fn link(&self) -> &Link {
        match self {
            Self::Worker(lease) => {
                lease.worker.endpoint.as_ref().expect("a call leaves the endpoint").__link()
            }
            Self::Object(visit) => visit.residence.endpoint.__link(),
        }
    }

    /// `None` for a call inside another, which may be using it.
    #[inline]
    pub(super) fn memory(&mut self) -> Option<&mut Memory> {
        match self {
            Self::Worker(lease) => Some(&mut lease.worker.memory),
            Self::Object(visit) => visit.memory(),
        }
    }

    /// A number for a new call.
    #[inline]
    pub(super) fn new_id(&self) -> Id {
        match self {
            Self::Worker(lease) => lease.worker.jobs as Id,
            Self::Object(visit) => visit.residence.new_id(),
        }
    }

    /// Leads to the object whose method is called.
    #[inline]
    pub(super) fn route(&self) -> Route {
        match self {
            Self::Object(Visit { target: Some(object), .. }) => object.0.route.clone(),
            _ => Route::new(),
        }
    }

    #[inline]
    pub(super) fn visit(&mut self) -> Option<&mut Visit> {
        match self {
            Self::Worker(_) => None,
            Self::Object(visit) => Some(visit),
        }
    }
}
