//! What counts as flaky, for the tries of one run and for the duplicates in a merge alike.

use warpcheck_core::model::Cell;

/// Whether several results of the same cell disagree. An error or a skip says nothing about the
/// stack, so it disagrees with no other result.
pub fn is_flaky<'a>(results: impl IntoIterator<Item = &'a Cell>) -> bool {
    let mut tested = results.into_iter().filter(|cell| cell.outcome().is_tested());
    tested.next().is_some_and(|first| !tested.all(|cell| cell.has_same_result(first)))
}
