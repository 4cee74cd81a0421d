//! The facts that are known of one answer.

use std::collections::BTreeMap;
use std::fmt::{self, Debug, Formatter};

use serde::{Deserialize, Serialize};
use strum::VariantArray;

use super::Fact;

/// A map from a fact to whether it holds. It is kept as bits, because `explain` copies it and
/// holds many conditions against it for every answer in a log.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(from = "BTreeMap<Fact, bool>", into = "BTreeMap<Fact, bool>")]
pub struct FactSet {
    known: u64,
    holding: u64,
}

const _: () = assert!(Fact::VARIANTS.len() <= u64::BITS as usize);

fn bit(fact: Fact) -> u64 {
    1 << fact as u32
}

impl FactSet {
    #[inline]
    pub fn get(&self, fact: Fact) -> Option<bool> {
        (self.known & bit(fact) != 0).then_some(self.holding & bit(fact) != 0)
    }

    /// Returns what was known of `fact` before.
    pub fn insert(&mut self, fact: Fact, holds: bool) -> Option<bool> {
        let before = self.get(fact);
        self.remove(fact);
        self.known |= bit(fact);
        self.holding |= if holds { bit(fact) } else { 0 };
        before
    }

    pub fn remove(&mut self, fact: Fact) {
        self.known &= !bit(fact);
        self.holding &= !bit(fact);
    }

    pub fn is_empty(&self) -> bool {
        self.known == 0
    }
}

impl Extend<(Fact, bool)> for FactSet {
    fn extend<I: IntoIterator<Item = (Fact, bool)>>(&mut self, facts: I) {
        for (fact, holds) in facts {
            self.insert(fact, holds);
        }
    }
}

impl FromIterator<(Fact, bool)> for FactSet {
    fn from_iter<I: IntoIterator<Item = (Fact, bool)>>(facts: I) -> Self {
        let mut set = Self::default();
        set.extend(facts);
        set
    }
}

impl IntoIterator for FactSet {
    type Item = (Fact, bool);
    type IntoIter = std::collections::btree_map::IntoIter<Fact, bool>;

    fn into_iter(self) -> Self::IntoIter {
        BTreeMap::from(self).into_iter()
    }
}

impl From<BTreeMap<Fact, bool>> for FactSet {
    fn from(facts: BTreeMap<Fact, bool>) -> Self {
        facts.into_iter().collect()
    }
}

impl From<FactSet> for BTreeMap<Fact, bool> {
    fn from(set: FactSet) -> Self {
        Fact::VARIANTS.iter().filter_map(|fact| Some((*fact, set.get(*fact)?))).collect()
    }
}

impl Debug for FactSet {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        f.debug_map().entries(self.clone()).finish()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_word_on_a_fact_counts_and_is_stored_by_name() {
        let said = [(Fact::Crash, false), (Fact::Mi, true), (Fact::Device, true)];
        let mut set = FactSet::from_iter(said);
        assert_eq!(set.insert(Fact::Crash, true), Some(false));
        assert_eq!(set.insert(Fact::Device, false), Some(true));
        set.remove(Fact::Mi);

        let stored = serde_json::to_string(&set).unwrap();
        assert_eq!(stored, r#"{"device":false,"crash":true}"#);
        assert_eq!(serde_json::from_str::<FactSet>(&stored).unwrap(), set);
    }
}
