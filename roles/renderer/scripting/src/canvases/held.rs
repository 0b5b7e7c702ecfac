//! Rust values that last for as long as a script can reach them, such as a `Path2D`'s path.

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;

use rquickjs::{Ctx, Function};

use crate::natives::Refusal;

type Table = Rc<RefCell<HashMap<u32, Rc<dyn Any>>>>;

#[derive(Default)]
pub(crate) struct Held {
    table: Table,
    last_id: Cell<u32>,
}

/// Takes a value out of the table when it is dropped.
struct Lease {
    id: u32,
    table: Table,
}

impl Lease {
    /// A closure that read the field would capture only that, and not the lease.
    fn id(&self) -> u32 {
        self.id
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        self.table.borrow_mut().remove(&self.id);
    }
}

impl Held {
    /// Gives the value's owner: a function that returns its id. Of the objects that safe code can
    /// make, only a function drops something when QuickJS frees it.
    pub(crate) fn hold<'js>(
        &self,
        ctx: &Ctx<'js>,
        value: impl Any,
    ) -> rquickjs::Result<Function<'js>> {
        self.last_id.update(|id| id.wrapping_add(1));
        let lease = Lease { id: self.last_id.get(), table: self.table.clone() };
        self.table.borrow_mut().insert(lease.id, Rc::new(value));
        Function::new(ctx.clone(), move || lease.id())
    }

    pub(crate) fn get<T: Any>(&self, id: u32) -> Result<Rc<T>, Refusal> {
        let value = self.table.borrow().get(&id).and_then(|value| value.clone().downcast().ok());
        value.ok_or_else(|| Refusal::Type("the argument is of the wrong kind".into()))
    }
}
