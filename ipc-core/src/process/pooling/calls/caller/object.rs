//! The parent's handle on an object that lives in a child.

use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use super::super::head::Route;
use super::conversation::Conversation;
use super::options::{Makes, Options};
use super::residence::{Residence, Visit};
use super::seat::Seat;
use crate::process::Failure;
use crate::process::pooling::blocking::block;

/// What a generated handle holds. Its process lasts until the last of its objects is dropped.
pub struct Object(pub(super) Arc<Node>);

pub(super) struct Node {
    pub route: Route,
    /// The object that it borrows from, which is dropped after it.
    pub lender: Option<Object>,
    pub residence: Arc<Residence>,
}

impl Object {
    /// Waits for the object's turn, to call a method.
    pub async fn open(&self, options: Options) -> Result<Conversation, Failure> {
        let residence = &self.0.residence;
        if options.call.as_ref().is_some_and(|call| !call.suits(residence.first_call.as_ref())) {
            let reason =
                "its policy is fixed, like its spawner; give the `Call` to its constructor";
            return Err(residence.refuse(reason));
        }
        let visit = Visit::new(residence.clone(), Some(Self(self.0.clone())));
        Conversation::new(Seat::Object(visit), options, residence.timeout).entered().await
    }

    /// Kills the object's process, without waiting.
    pub fn kill(&self) {
        self.0.residence.child.kill();
    }
}

impl Conversation {
    /// Leads to what the call makes.
    pub(super) fn route_of_made(&self) -> Route {
        let is_borrower = |object: &&Object| object.0.lender.is_some();
        let lender = match self.seat() {
            Seat::Object(visit) if self.options.makes != Makes::Object => visit.target.as_ref(),
            _ => None,
        };
        let mut route = lender.filter(is_borrower).map(|it| it.0.route.clone()).unwrap_or_default();
        route.push(self.id);
        route
    }

    /// The object that the call has made.
    pub fn object(mut self) -> Object {
        let (route, makes) = (self.route_of_made(), self.options.makes);
        self.has_made = false;
        let visit = self.seat_mut().visit().expect("only an object's call makes an object");
        let lender = visit.target.take_if(|_| makes == Makes::Borrower);
        Object(Arc::new(Node { route, lender, residence: visit.residence.clone() }))
    }
}

/// Waits for the object to be dropped. Otherwise the program could end before that has saved its work.
/// If another call has the turn, that call's own object is yet to be dropped, and this one goes before it.
impl Drop for Node {
    fn drop(&mut self) {
        let residence = &self.residence;
        if residence.child.is_inherited() {
            return;
        }
        residence.state.lock().unwanted.push_back(std::mem::take(&mut self.route));
        let (mut visit, mut left) = (Visit::new(residence.clone(), None), residence.timeout);
        if visit.try_enter(&mut left) {
            let options = Options::new(false, false, Makes::Nothing);
            let _ = block(Conversation::new(Seat::Object(visit), options, left).catch_up());
        }
    }
}

impl fmt::Debug for Object {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let process = self.0.residence.child.id();
        f.debug_struct("Object").field("process", &process).finish_non_exhaustive()
    }
}

/// In the handle of an object that borrows. The child borrows until the handle is dropped, so the
/// compiler must not end the borrow at the handle's last use.
#[derive(Debug, Default)]
pub struct Borrow<'a>(PhantomData<&'a ()>);

impl Drop for Borrow<'_> {
    fn drop(&mut self) {}
}
