//! Compact views of the objects of one kind, by name and by the keys that each maps to.

use std::{
    cell::RefCell,
    collections::{BTreeMap, BTreeSet},
    rc::Rc,
    sync::Arc,
};

/// Names an object of a known kind, as `NAMESPACE/NAME`.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct NamespacedName(Rc<str>);

impl NamespacedName {
    /// `namespace` is empty for a cluster-scoped object.
    pub fn new(namespace: &str, name: &str) -> Self {
        Self([namespace, name].join("/").into())
    }

    /// Empty for a cluster-scoped object.
    pub fn namespace(&self) -> &str {
        self.0.split_once('/').unwrap_or_default().0
    }

    /// Its name.
    pub fn name(&self) -> &str {
        self.0.split_once('/').unwrap_or_default().1
    }
}

/// What is kept of one object.
pub struct Entry<T> {
    pub(crate) view: Arc<T>,
    keys: Box<[NamespacedName]>,
}

impl<T> Entry<T> {
    /// It can be found under each of `keys`, which name the objects that it bears on.
    pub fn new(view: T, keys: impl IntoIterator<Item = NamespacedName>) -> Self {
        Self { view: Arc::new(view), keys: keys.into_iter().collect() }
    }
}

/// An object has come, changed or gone.
pub struct Change<T> {
    /// The object.
    pub name: NamespacedName,
    /// The keys that it mapped to before, and those that it maps to now.
    pub keys: BTreeSet<NamespacedName>,
    /// Its view before.
    pub old: Option<Arc<T>>,
    /// Its view now.
    pub new: Option<Arc<T>>,
    /// Its last state, if the watch saw it being deleted.
    pub deleted: Option<Arc<T>>,
}

/// The views of one kind. Whatever it returns is in the order of the objects' names.
pub struct Store<T> {
    objects: RefCell<BTreeMap<NamespacedName, Entry<T>>>,
    /// The same views, by a key and the object's name.
    index: RefCell<BTreeMap<(NamespacedName, NamespacedName), Arc<T>>>,
}

impl<T> Default for Store<T> {
    fn default() -> Self {
        Self { objects: RefCell::default(), index: RefCell::default() }
    }
}

impl<T> Store<T> {
    /// The view of one object.
    pub fn get(&self, name: &NamespacedName) -> Option<Arc<T>> {
        self.objects.borrow().get(name).map(|it| it.view.clone())
    }

    /// The name of every object.
    pub fn names(&self) -> Vec<NamespacedName> {
        self.objects.borrow().keys().cloned().collect()
    }

    /// The views that are `wanted`.
    pub fn filter(&self, wanted: impl Fn(&T) -> bool) -> Vec<Arc<T>> {
        let objects = self.objects.borrow();
        objects.values().filter(|it| wanted(&it.view)).map(|it| it.view.clone()).collect()
    }

    /// The keys of the objects whose views are `wanted`.
    pub fn keys_of(&self, wanted: impl Fn(&T) -> bool) -> BTreeSet<NamespacedName> {
        let objects = self.objects.borrow();
        objects.values().filter(|it| wanted(&it.view)).flat_map(|it| &it.keys).cloned().collect()
    }

    /// The objects that map to `key`.
    pub fn under(&self, key: &NamespacedName) -> Vec<(NamespacedName, Arc<T>)> {
        let index = self.index.borrow();
        let pairs = index.range((key.clone(), NamespacedName::default())..);
        let pairs = pairs.take_while(|((it, _), _)| it == key);
        pairs.map(|((_, name), view)| (name.clone(), view.clone())).collect()
    }

    /// Stores or removes an object. A controller calls this to see its own write before the watch does.
    pub fn put(&self, name: NamespacedName, mut entry: Option<Entry<T>>) -> Change<T> {
        let (mut objects, mut index) = (self.objects.borrow_mut(), self.index.borrow_mut());
        // Most changes leave the keys as they are.
        if let Some((new, old)) = entry.as_ref().zip(objects.get_mut(&name))
            && new.keys == old.keys
        {
            index
                .extend(old.keys.iter().map(|key| ((key.clone(), name.clone()), new.view.clone())));
            let (keys, new) = (old.keys.iter().cloned().collect(), new.view.clone());
            let old = std::mem::replace(&mut old.view, new.clone());
            return Change { name, keys, old: Some(old), new: Some(new), deleted: None };
        }
        // A key's text is kept once: neighbours mostly have one key, and an object is often its own.
        let (before, after) = (objects.range(..&name).next_back(), objects.range(&name..).next());
        for key in entry.iter_mut().flat_map(|it| &mut it.keys) {
            let known = before.into_iter().chain(after).flat_map(|(_, it)| &it.keys);
            if let Some(same) = [&name].into_iter().chain(known).find(|it| *it == key) {
                *key = same.clone();
            }
        }
        let old = objects.remove(&name);
        for key in old.iter().flat_map(|it| &it.keys) {
            index.remove(&(key.clone(), name.clone()));
        }
        if let Some(Entry { view, keys }) = &entry {
            index.extend(keys.iter().map(|key| ((key.clone(), name.clone()), view.clone())));
        }
        let keys = old.iter().chain(&entry).flat_map(|it| &it.keys).cloned().collect();
        let new = entry.as_ref().map(|it| it.view.clone());
        objects.extend(entry.map(|entry| (name.clone(), entry)));
        Change { name, keys, old: old.map(|it| it.view), new, deleted: None }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_object_maps_to_any_number_of_keys_and_a_change_names_the_old_and_the_new() {
        let (store, name) = (Store::default(), |name: &str| NamespacedName::new("shop", name));
        let keys = |letters: &str| Vec::from_iter(letters.split_whitespace().map(name));
        store.put(name("other"), Some(Entry::new(0, keys("b"))));
        for (mapped, changed, under) in [
            (Some("a b"), "a b", [vec![1], vec![1, 0], vec![]]),
            (Some("b c"), "a b c", [vec![], vec![1, 0], vec![1]]),
            (Some(""), "b c", [vec![], vec![0], vec![]]),
            (Some("a"), "a", [vec![1], vec![0], vec![]]),
            (None, "a", [vec![], vec![0], vec![]]),
        ] {
            let change = store.put(name("one"), mapped.map(|it| Entry::new(1, keys(it))));
            assert_eq!(Vec::from_iter(change.keys), keys(changed));
            let views = |key| Vec::from_iter(store.under(&name(key)).into_iter().map(|it| *it.1));
            assert_eq!(["a", "b", "c"].map(views), under, "{mapped:?}");
        }
    }
}
