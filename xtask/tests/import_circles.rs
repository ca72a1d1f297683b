//! No module of a crate under `crates/` imports another that imports it back, however indirectly.
//!
//! A module is taken together with its submodules, and is compared with its siblings and with the
//! items that its parent defines itself. A re-export is followed to where the item is defined, and
//! is no import. Tests are left out. Cargo already refuses a circle between crates.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::Path,
    sync::LazyLock,
};

use regex::Regex;
use syn::{Attribute, ItemMod, ItemUse, UseTree, Visibility, visit::Visit};

/// A path, by its segments. That of the crate's root is empty.
type Name = Vec<String>;

#[derive(Default)]
struct Module {
    /// What each name that `use` brings in stands for.
    aliases: BTreeMap<String, Name>,
    /// Every path that it imports or spells out.
    mentions: Vec<Name>,
    /// Its submodules that have a file of their own.
    children: Vec<String>,
}

impl Module {
    fn note_use(&mut self, tree: &UseTree, mut path: Name, is_import: bool) {
        let (last, alias) = match tree {
            UseTree::Path(it) => {
                path.push(it.ident.to_string());
                return self.note_use(&it.tree, path, is_import);
            }
            UseTree::Group(it) => {
                return it.items.iter().for_each(|it| self.note_use(it, path.clone(), is_import));
            }
            UseTree::Glob(_) => return self.mentions.push(path),
            UseTree::Name(it) => (&it.ident, None),
            UseTree::Rename(it) => (&it.ident, Some(it.rename.to_string())),
        };
        path.extend((last != "self").then(|| last.to_string()));
        self.mentions.extend(is_import.then(|| path.clone()));
        self.aliases.insert(alias.or(path.last().cloned()).unwrap(), path);
    }
}

impl Visit<'_> for Module {
    fn visit_item_mod(&mut self, item: &ItemMod) {
        let is_for_tests = |it: &Attribute| {
            it.path().is_ident("cfg") && it.parse_args::<syn::Ident>().is_ok_and(|it| it == "test")
        };
        match &item.content {
            _ if item.attrs.iter().any(is_for_tests) => {}
            None => self.children.push(item.ident.to_string()),
            // An inline module counts as part of its file, so its `super` is that file too.
            Some((_, items)) => {
                let mut inline = Self::default();
                items.iter().for_each(|it| inline.visit_item(it));
                self.mentions.extend(inline.mentions.into_iter().filter(|it| it[0] == "crate"));
            }
        }
    }

    fn visit_item_use(&mut self, item: &ItemUse) {
        self.note_use(&item.tree, Name::new(), matches!(item.vis, Visibility::Inherited));
    }

    fn visit_visibility(&mut self, _: &Visibility) {}

    fn visit_path(&mut self, path: &syn::Path) {
        self.mentions.push(path.segments.iter().map(|it| it.ident.to_string()).collect());
        syn::visit::visit_path(self, path);
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        static PATH: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\w+( :: \w+)+").unwrap());
        for path in PATH.find_iter(&call.tokens.to_string()) {
            self.mentions.push(path.as_str().split(" :: ").map(Into::into).collect());
        }
    }
}

struct Crate(BTreeMap<Name, Module>);

impl Crate {
    /// `read` gives the text of a file, by its path under `src`.
    fn parse(read: impl Fn(&str) -> Option<String>) -> Self {
        let (mut modules, mut unread) = (BTreeMap::new(), vec![Name::new()]);
        while let Some(name) = unread.pop() {
            let path = if name.is_empty() { "lib".into() } else { name.join("/") };
            let text = read(&format!("{path}.rs")).or_else(|| read(&format!("{path}/mod.rs")));
            let mut module = Module::default();
            module.visit_file(&syn::parse_file(&text.expect(&path)).expect(&path));
            unread.extend(
                module.children.iter().map(|it| [&name[..], std::slice::from_ref(it)].concat()),
            );
            modules.insert(name, module);
        }
        Self(modules)
    }

    /// The module that defines what `path` means in `from`. That is `from` for anything foreign.
    fn resolve(&self, from: &[String], path: &[String]) -> Name {
        let (Some((first, rest)), module) = (path.split_first(), &self.0[from]) else {
            return from.into();
        };
        let is_child = module.children.contains(first);
        match (first.as_str(), module.aliases.get(first)) {
            ("crate", _) => self.resolve(&[], rest),
            ("self", _) => self.resolve(from, rest),
            ("super", _) => self.resolve(&from[..from.len() - 1], rest),
            _ if is_child => self.resolve(&[from, std::slice::from_ref(first)].concat(), rest),
            (_, Some(full)) if full[0] != *first => self.resolve(from, &[full, rest].concat()),
            _ => from.into(),
        }
    }

    /// The imports that are part of a circle, as `a -> b`.
    fn circles(&self) -> Vec<String> {
        // Each is a parent, and two of its children or of its own items.
        let mut imports = BTreeSet::new();
        for (from, module) in &self.0 {
            // A lone name that nothing brings in is a variable, or is defined here.
            let is_import = |it: &&Name| it.len() > 1 || module.aliases.contains_key(&it[0]);
            for to in module.mentions.iter().filter(is_import).map(|it| self.resolve(from, it)) {
                let shared = from.iter().zip(&to).take_while(|(a, b)| a == b).count();
                let end = |name: &Name| Name::from(&name[..name.len().min(shared + 1)]);
                imports.extend((*from != to).then(|| (shared, end(from), end(&to))));
            }
        }
        let leads_back = |(level, from, to): &&(usize, Name, Name)| {
            let (mut seen, mut open) = (BTreeSet::new(), vec![to]);
            while let Some(next) = open.pop() {
                let onward = imports.iter().filter(|it| (&it.0, &it.1) == (level, next));
                open.extend(onward.map(|it| &it.2).filter(|it| seen.insert(*it)));
            }
            seen.contains(from)
        };
        let show = |name: &Name| if name.is_empty() { "crate".into() } else { name.join("::") };
        let circular = imports.iter().filter(leads_back);
        circular.map(|(_, from, to)| format!("{} -> {}", show(from), show(to))).collect()
    }
}

#[test]
fn no_crate_has_an_import_circle() {
    let mut faults = Vec::new();
    for entry in fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("../crates")).unwrap() {
        let folder = entry.unwrap().path();
        let name = folder.file_name().unwrap().to_str().unwrap();
        let read = |file: &str| fs::read_to_string(folder.join("src").join(file)).ok();
        let circles = Crate::parse(read).circles();
        faults.extend((!circles.is_empty()).then(|| format!("{name}: {}", circles.join(", "))));
    }
    let advice = "Move what both modules need into a module of its own.";
    assert!(faults.is_empty(), "{advice}\n{}", faults.join("\n"));
}

#[test]
fn circles_are_found_however_they_are_spelled() {
    let both = "a -> b, b -> a";
    for (root, a, inner, b, found) in [
        ("", "use crate::b::B;", "", "", ""),
        ("", "use crate::b::B;", "", "use super::{a::{self}};", both),
        ("", "", "fn f() { crate::b::f() }", "use crate::a::A;", both),
        ("", "fn f() { m!(crate::b::f()) }", "", "use crate::a::*;", both),
        ("pub use b::B as C;", "use crate::C;", "", "use crate::a::A;", both),
        ("pub use b::B;", "", "", "use crate::Own;", ""),
        ("pub use b::B; struct Own(B);", "", "", "use crate::Own;", "crate -> b, b -> crate"),
        ("", "use inner::I;", "use super::A;", "", "a -> a::inner, a::inner -> a"),
        ("", "use crate::b::B;", "", "#[cfg(test)] mod tests { use crate::a::A; }", ""),
    ] {
        let (root, a) = (format!("mod a; mod b; {root}"), format!("mod inner; {a}"));
        let files = [("lib.rs", &*root), ("a/mod.rs", &a), ("a/inner.rs", inner), ("b.rs", b)];
        let read = |file: &str| Some(files.iter().find(|it| it.0 == file)?.1.into());
        assert_eq!(Crate::parse(read).circles().join(", "), found, "{files:?}");
    }
}
