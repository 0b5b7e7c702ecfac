//! The input that waits for a busy renderer. It merges where it can, and is bounded.

use std::collections::VecDeque;

use contracts::{Input, Point};

#[derive(Default)]
pub(super) struct Inputs(VecDeque<Input>);

impl Inputs {
    pub(super) fn push(&mut self, input: Input, bound: usize) {
        match (self.0.back_mut(), input) {
            (Some(Input::Resize(last)), Input::Resize(size)) => *last = size,
            // Scrolls in opposite directions do not add up, since each stops at the page's edge.
            (Some(Input::Scroll(last)), Input::Scroll(by))
                if directions(*last) == directions(by) =>
            {
                *last = Point { x: last.x.saturating_add(by.x), y: last.y.saturating_add(by.y) };
            }
            (_, input) => self.0.push_back(input),
        }
        if self.0.len() > bound.max(1) {
            tracing::debug!("dropped an input at the bound on queues");
            // Never drop the latest resize, or the page's layout would not match the size of its
            // frames.
            let last_size = self.0.iter().rposition(|input| matches!(input, Input::Resize(_)));
            self.0.remove(usize::from(last_size == Some(0)));
        }
    }

    pub(super) fn pop(&mut self) -> Option<Input> {
        self.0.pop_front()
    }
}

fn directions(by: Point) -> [i32; 2] {
    [by.x.signum(), by.y.signum()]
}
