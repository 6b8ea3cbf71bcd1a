//! Reads and changes a TOML document by the keys that lead to a value.

use toml_edit::{DocumentMut, Item, Key, Table, TableLike};

/// A value, and the keys that lead to it.
pub(super) type Setting = (Vec<Key>, Item);

pub(super) fn entries<'a>(
    above: &'a [Key],
    table: &'a dyn TableLike,
) -> impl Iterator<Item = Setting> + 'a {
    let pairs = table.iter().filter_map(|(name, _)| table.get_key_value(name));
    pairs.map(move |(key, item)| ([above, std::slice::from_ref(key)].concat(), item.clone()))
}

pub(super) fn find<'a>(document: &'a DocumentMut, keys: &[Key]) -> Option<&'a Item> {
    keys.iter().try_fold(document.as_item(), |item, key| item.get(key.get()))
}

pub(super) fn insert(document: &mut DocumentMut, keys: &[Key], item: Item) -> Option<()> {
    let (last, above) = keys.split_last()?;
    let mut table: &mut dyn TableLike = document.as_table_mut();
    for key in above {
        let mut new = Table::new();
        new.set_implicit(true);
        new.set_position(Some(isize::MAX));
        table = table.entry(key.get()).or_insert(Item::Table(new)).as_table_like_mut()?;
    }
    table.insert(last.get(), item);
    // The comments above it.
    *table.key_mut(last.get())?.leaf_decor_mut() = last.leaf_decor().clone();
    Some(())
}

/// Also removes the tables that this leaves empty.
pub(super) fn remove(document: &mut DocumentMut, keys: &[Key]) -> Option<()> {
    let (last, above) = keys.split_last()?;
    let mut table: &mut dyn TableLike = document.as_table_mut();
    for key in above {
        table = table.get_mut(key.get())?.as_table_like_mut()?;
    }
    table.remove(last.get());
    if table.is_empty() { remove(document, above) } else { Some(()) }
}

/// A value apart from its layout and comments.
pub(super) fn meaning(item: &Item) -> String {
    let text = item.clone().into_value().map(|value| format!("x = {value}")).unwrap_or_default();
    text.split_whitespace().collect()
}

pub(super) fn dotted(keys: &[Key]) -> String {
    keys.iter().map(Key::display_repr).collect::<Vec<_>>().join(".")
}
