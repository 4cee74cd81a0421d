//! A map whose values are each computed once, however many threads ask for them.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

pub struct OncePerKey<K, V>(Mutex<BTreeMap<K, Arc<OnceLock<V>>>>);

impl<K, V> Default for OncePerKey<K, V> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<K: Ord + Clone, V: Clone> OncePerKey<K, V> {
    /// Values for other keys can be computed while `make` runs.
    pub fn get_or_make(&self, key: &K, make: impl FnOnce() -> V) -> V {
        let slot = Arc::clone(self.slots().entry(key.clone()).or_default());
        slot.get_or_init(make).clone()
    }

    pub fn get(&self, key: &K) -> Option<V> {
        self.slots().get(key)?.get().cloned()
    }

    /// The values that have been computed, in the order of their keys.
    pub fn finished(&self) -> Vec<(K, V)> {
        let slots = self.slots();
        slots.iter().filter_map(|(key, slot)| Some((key.clone(), slot.get()?.clone()))).collect()
    }

    fn slots(&self) -> MutexGuard<'_, BTreeMap<K, Arc<OnceLock<V>>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
