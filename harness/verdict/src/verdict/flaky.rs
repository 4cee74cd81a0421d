//! What counts as flaky, for the tries of one run and for the duplicates in a merge alike.

use itertools::Itertools;
use warpcheck_core::model::Cell;

/// Whether several results of the same cell disagree. An error or a skip says nothing about the
/// stack, so it disagrees with no other result.
pub fn is_flaky<'a>(results: impl IntoIterator<Item = &'a Cell>) -> bool {
    let tested = results.into_iter().filter(|cell| cell.outcome().is_tested());
    !tested
        .map(|cell| (cell.outcome(), cell.cause(), cell.failed_checks(), cell.snapshot()))
        .all_equal()
}
