//! A table of calls by their numbers, which are given out in order and mostly answered in order.

use std::collections::VecDeque;

use super::CallId;

#[derive(Debug)]
pub(super) struct Slots<T> {
    /// All that a caller needs who waits for each answer.
    usual: Slot<T>,
    /// Sorted by number. One that is freed behind the front stays until half of all are free.
    others: VecDeque<Slot<T>>,
    others_taken: usize,
}

type Slot<T> = (CallId, Option<T>);

impl<T> Default for Slots<T> {
    fn default() -> Self {
        Self { usual: (0, None), others: VecDeque::new(), others_taken: 0 }
    }
}

impl<T> Slots<T> {
    #[inline]
    pub(super) fn get(&self, id: CallId) -> Option<&T> {
        if self.usual.0 == id { &self.usual } else { &self.others[self.find(id)?] }.1.as_ref()
    }

    #[inline]
    pub(super) fn get_mut(&mut self, id: CallId) -> Option<&mut T> {
        if self.usual.0 == id {
            return self.usual.1.as_mut();
        }
        let index = self.find(id)?;
        self.others[index].1.as_mut()
    }

    /// `id` must have no slot.
    #[inline(always)]
    pub(super) fn insert(&mut self, id: CallId, value: T) {
        let slot =
            if self.usual.1.is_none() { &mut self.usual } else { self.place_among_others(id) };
        *slot = (id, Some(value));
    }

    #[inline]
    pub(super) fn remove(&mut self, id: CallId) -> Option<T> {
        self.remove_if(id, |_| true)
    }

    #[inline]
    pub(super) fn remove_if(&mut self, id: CallId, goes: fn(&mut T) -> bool) -> Option<T> {
        if self.usual.0 == id {
            return self.usual.1.take_if(goes);
        }
        self.remove_other(self.find(id)?, goes)
    }

    pub(super) fn values(&self) -> impl Iterator<Item = &T> {
        self.others.iter().chain([&self.usual]).filter_map(|(_, value)| value.as_ref())
    }

    pub(super) fn values_mut(&mut self) -> impl Iterator<Item = &mut T> {
        self.others.iter_mut().chain([&mut self.usual]).filter_map(|(_, value)| value.as_mut())
    }

    #[inline]
    fn find(&self, id: CallId) -> Option<usize> {
        if self.others_taken == 0 { None } else { self.search(id).ok() }
    }

    #[inline(never)]
    fn search(&self, id: CallId) -> Result<usize, usize> {
        self.others.binary_search_by_key(&id, |&(id, _)| id)
    }

    #[inline(never)]
    fn place_among_others(&mut self, id: CallId) -> &mut Slot<T> {
        self.others_taken += 1;
        match self.search(id) {
            Ok(index) => &mut self.others[index],
            Err(index) => self.others.insert_mut(index, (id, None)),
        }
    }

    #[inline(never)]
    fn remove_other(&mut self, index: usize, goes: fn(&mut T) -> bool) -> Option<T> {
        let value = self.others[index].1.take_if(goes)?;
        self.others_taken -= 1;
        if index == 0 {
            self.others.pop_front();
        }
        if self.others.len() > 2 * self.others_taken {
            self.others.retain(|(_, value)| value.is_some());
        }
        Some(value)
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
            if random.bool() && !map.contains_key(&id) {
                slots.insert(id, step);
                map.insert(id, step);
            } else {
                assert_eq!(slots.remove(id), map.remove(&id));
            }
            assert_eq!(slots.get(id + 1), map.get(&(id + 1)));
            assert!(slots.others.len() <= 2 * map.len());
        }
        assert_eq!(slots.values().sum::<u64>(), map.values().sum::<u64>());
    }
}
