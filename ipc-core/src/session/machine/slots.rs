//! A table of calls by their numbers, which are given out in order and mostly answered in order.

use std::collections::VecDeque;

use super::CallId;

/// The slots are sorted by number. A freed one stays until it is at the front, or half of all are.
#[derive(Debug)]
pub(super) struct Slots<T> {
    slots: VecDeque<(CallId, Option<T>)>,
    taken: usize,
}

impl<T> Default for Slots<T> {
    fn default() -> Self {
        Self { slots: VecDeque::new(), taken: 0 }
    }
}

impl<T> Slots<T> {
    /// The index of the slot for `id`, or where that would be put.
    #[inline]
    fn find(&self, id: CallId) -> Result<usize, usize> {
        match self.slots.front() {
            None => Err(0),
            Some(&(first, _)) if first == id => Ok(0),
            Some(_) => self.search(id),
        }
    }

    #[inline(never)]
    fn search(&self, id: CallId) -> Result<usize, usize> {
        self.slots.binary_search_by_key(&id, |&(id, _)| id)
    }

    #[inline]
    pub(super) fn get(&self, id: CallId) -> Option<&T> {
        self.slots[self.find(id).ok()?].1.as_ref()
    }

    #[inline]
    pub(super) fn get_mut(&mut self, id: CallId) -> Option<&mut T> {
        let index = self.find(id).ok()?;
        self.slots[index].1.as_mut()
    }

    #[inline]
    pub(super) fn insert(&mut self, id: CallId, value: T) {
        self.taken += 1;
        match self.find(id) {
            Ok(index) => self.taken -= usize::from(self.slots[index].1.replace(value).is_some()),
            Err(index) if index == self.slots.len() => self.slots.push_back((id, Some(value))),
            Err(index) => self.slots.insert(index, (id, Some(value))),
        }
    }

    #[inline]
    pub(super) fn remove(&mut self, id: CallId) -> Option<T> {
        let index = self.find(id).ok()?;
        let value = self.slots[index].1.take()?;
        self.taken -= 1;
        if index == 0 {
            self.slots.pop_front();
        }
        if self.slots.len() > 2 * self.taken {
            self.slots.retain(|(_, value)| value.is_some());
        }
        Some(value)
    }

    pub(super) fn values(&self) -> impl Iterator<Item = &T> {
        self.slots.iter().filter_map(|(_, value)| value.as_ref())
    }

    pub(super) fn values_mut(&mut self) -> impl Iterator<Item = &mut T> {
        self.slots.iter_mut().filter_map(|(_, value)| value.as_mut())
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::Slots;

    #[test]
    fn it_behaves_as_a_map_and_holds_at_most_twice_its_calls() {
        let (mut slots, mut map) = (Slots::default(), BTreeMap::new());
        let mut random = fastrand::Rng::with_seed(1);
        for step in 0..20_000 {
            let id = step / 8 + random.u64(..40);
            if random.bool() {
                slots.insert(id, step);
                map.insert(id, step);
            } else {
                assert_eq!(slots.remove(id), map.remove(&id));
            }
            assert_eq!(slots.get(id + 1), map.get(&(id + 1)));
            assert!(slots.slots.len() <= 2 * map.len());
        }
        assert!(slots.values().eq(map.values()));
    }
}
