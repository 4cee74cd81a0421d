//! Edits the baseline's file, and keeps its comments and its layout.

use std::collections::BTreeSet;
use std::mem::take;

use toml_edit::{Array, ArrayOfTables, DocumentMut, Item, RawString, Table, TableLike, Value};
use warpcheck_core::support::{Error, Result};

use super::baseline::{Baseline, FORMAT};

/// What happens to the scenarios that one entry lists.
#[derive(Default)]
pub struct ListChange<'a> {
    /// In lower case.
    pub removed: BTreeSet<String>,
    pub added: BTreeSet<&'a str>,
}

/// The text of `baseline` after `changes`, of which there is one for each entry, with
/// `new_entries` at its end. An entry that has no scenario left is removed, unless it has a note, a
/// link or a comment of its own.
pub fn apply(
    baseline: &Baseline,
    changes: &[ListChange],
    new_entries: Vec<Table>,
) -> Result<String> {
    let heading = format!(
        "# What is known to pass and to fail. `warpcheck accept` updates it.\nformat = {FORMAT}\n"
    );
    let text = baseline.document.as_ref().map_or(&heading, |document| &document.text);
    let mut document: DocumentMut = text.parse().map_err(Error::input_from)?;
    let trailing = raw_text(Some(document.trailing())).to_owned();
    let entries = field(document.as_table_mut(), "entry", ArrayOfTables::new().into());
    let mut is_kept = Vec::new();
    for (position, (entry, change)) in baseline.entries.iter().zip(changes).enumerate() {
        let has_remarks = entry.get_ref().note.is_some() || entry.get_ref().link.is_some();
        let item = &mut entries[position];
        is_kept.push(!leaves_empty(item, change) || has_remarks || has_comment(item));
    }
    let trailing = match entries {
        Item::ArrayOfTables(tables) => replace_tables(tables, &is_kept, new_entries, trailing),
        inline => {
            let array = inline.as_array_mut().expect("the baseline has been parsed");
            let added = new_entries.into_iter().map(|table| table.into_inline_table().into());
            let mut is_kept = is_kept.into_iter();
            replace_items(array, |_| is_kept.next() == Some(true), added);
            trailing
        }
    };
    document.set_trailing(trailing);
    Ok(document.to_string())
}

/// The baseline's `text`, with `revisions` in the place of the list that it had.
pub fn set_revisions(text: &str, revisions: Vec<Value>) -> Result<String> {
    let mut document: DocumentMut = text.parse().map_err(Error::input_from)?;
    let mut list = Array::new();
    replace_items(&mut list, |_| true, revisions.into_iter());
    if list.is_empty() {
        document.retain(|key, _| !key.eq_ignore_ascii_case("revisions"));
    } else {
        *field(document.as_table_mut(), "revisions", Array::new().into()) = list.into();
    }
    Ok(document.to_string())
}

/// A list with one item on each line, so that a change to it is easy to review.
pub fn list<'a>(items: impl IntoIterator<Item = &'a str>) -> Item {
    let mut array = Array::new();
    replace_items(&mut array, |_| true, items.into_iter().map(Value::from));
    array.into()
}

/// Applies `change` to an entry, and returns whether it took the entry's last scenario away.
fn leaves_empty(entry: &mut Item, change: &ListChange) -> bool {
    if change.removed.is_empty() && change.added.is_empty() {
        return false;
    }
    let entry = entry.as_table_like_mut().expect("the baseline has been parsed");
    let scenarios = field(entry, "scenarios", "*".into());
    if let Some(single) = scenarios.as_value_mut().filter(|value| value.is_str()) {
        let decor = take(single.decor_mut());
        *single = Array::from_iter([single.clone()]).into();
        *single.decor_mut() = decor;
    }
    let array = scenarios.as_array_mut().expect("the baseline has been parsed");
    let name = |value: &Value| value.as_str().unwrap_or_default().to_ascii_lowercase();
    let added = change.added.iter().copied().map(Value::from);
    // Sorting would move names away from their comments.
    if !replace_items(array, |value| !change.removed.contains(&name(value)), added) {
        array.sort_by(|one, other| one.as_str().cmp(&other.as_str()));
    }
    array.is_empty()
}

/// Whether there is a comment in an entry. One above its header does not count.
fn has_comment(entry: &Item) -> bool {
    let mut entry = entry.clone();
    if let Some(table) = entry.as_table_mut() {
        table.decor_mut().set_prefix("");
    }
    DocumentMut::from(Table::from_iter([("entry", entry)])).to_string().contains('#')
}

/// The value of a key that the user may have written in any letter case.
fn field<'a>(table: &'a mut dyn TableLike, name: &str, default: Item) -> &'a mut Item {
    let written = table.iter().map(|(key, _)| key).find(|key| key.eq_ignore_ascii_case(name));
    let key = written.unwrap_or(name).to_owned();
    table.entry(&key).or_insert(default)
}

/// Removes and appends items, and puts each on a line of its own. The comments around a removed
/// item stay. Returns whether the array has any comment.
fn replace_items(
    array: &mut Array,
    mut keep: impl FnMut(&Value) -> bool,
    added: impl Iterator<Item = Value>,
) -> bool {
    let (mut comments, mut has_comments) = (String::new(), false);
    let mut on_its_line = |value: Value, comments: &mut String| {
        has_comments |= !comments.is_empty();
        value.decorated(take(comments) + "\n  ", "")
    };
    let mut items = Vec::new();
    for value in array.iter() {
        comments += raw_text(value.decor().prefix()).trim_end();
        if keep(value) {
            items.push(on_its_line(value.clone(), &mut comments));
        }
        comments += raw_text(value.decor().suffix()).trim_end();
    }
    comments += raw_text(Some(array.trailing())).trim_end();
    items.extend(added.map(|value| on_its_line(value, &mut comments)));
    has_comments |= !comments.is_empty();
    array.clear();
    items.into_iter().for_each(|value| array.push_formatted(value));
    array.set_trailing_comma(true);
    array.set_trailing(comments + "\n");
    has_comments
}

/// Removes and appends `[[entry]]` tables. The comments above a removed table stay, and so do those
/// in `trailing`, the text after the last table. Returns the new text after the last table.
fn replace_tables(
    tables: &mut ArrayOfTables,
    is_kept: &[bool],
    added: Vec<Table>,
    trailing: String,
) -> String {
    let mut comments = String::new();
    for (mut table, is_kept) in take(tables).into_iter().zip(is_kept) {
        let above = raw_text(table.decor().prefix());
        if *is_kept || above.contains('#') {
            comments += above;
        }
        if *is_kept {
            table.decor_mut().set_prefix(take(&mut comments));
            tables.push(table);
        }
    }
    comments += &trailing;
    for mut table in added {
        let end = if comments.contains('#') { "\n\n" } else { "\n" };
        table.decor_mut().set_prefix(take(&mut comments).trim_end().to_owned() + end);
        tables.push(table);
    }
    comments
}

fn raw_text(raw: Option<&RawString>) -> &str {
    raw.and_then(RawString::as_str).unwrap_or_default()
}
