//! `fleetwright tree`.

use anyhow::{Context, Result, bail, ensure};
use fleetwright_ownership::{Branch, Catalog, Fate, Gap, Graph, Kind};
use serde_json::json;

use crate::{
    cluster::Connection,
    exit::Refused,
    survey::{Survey, counted, ensure_complete},
};

const UNCERTAIN: &str = "what a Helm release keeps is not known, so its objects are counted as \
                         deleted; look for helm.sh/resource-policy in `helm get manifest`";

/// Show all that deleting an object would take along
///
/// It only reads. Exits 1 if it could not see everything.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  fleetwright tree fleet/queue -n shop
  fleetwright tree postgres.apps.fleetwright.dev/db
  fleetwright tree namespace/shop -o json")]
pub(crate) struct Args {
    /// The object, as kubectl names it
    #[arg(value_name = "KIND/NAME", value_parser = kind_and_name)]
    object: (String, String),
    #[command(flatten)]
    survey: Survey,
}

fn kind_and_name(text: &str) -> Result<(String, String)> {
    let parts = text.split_once('/').filter(|(kind, name)| !kind.is_empty() && !name.is_empty());
    let (kind, name) = parts.context("write a kind and a name, such as deployment/web")?;
    Ok((kind.into(), name.into()))
}

impl Args {
    pub(crate) async fn run(self, connection: &Connection) -> Result<()> {
        let (cluster, (word, name)) = (connection.connect().await?, &self.object);
        let client = cluster.client();
        let catalog = cluster.run("ask which kinds are served", client.catalog()).await?;
        let kind = resolve(&catalog, word)?;
        let namespace = cluster.namespace.as_deref().filter(|_| kind.namespaced);
        ensure!(
            namespace.is_some() || !kind.namespaced,
            "give the object's namespace with -n, not -A"
        );

        let mut graph = Graph::new(&catalog, namespace, &self.survey.ignored_groups);
        client.read_metadata(&mut graph).await;
        let reaches_out = graph.tree(kind, namespace, name).iter().any(Branch::is_helm_release);
        if reaches_out && graph.widen() {
            client.read_metadata(&mut graph).await;
        }
        let specs = graph.specs_for_tree(&graph.tree(kind, namespace, name));
        client.read_specs(specs, &mut graph).await;
        // Each record can make the tree reach further releases.
        let unread = |graph: &Graph| graph.records_for_tree(&graph.tree(kind, namespace, name));
        while client.read_records(unread(&graph), &mut graph).await {}
        let tree = graph.tree(kind, namespace, name);
        if tree.is_empty() {
            return not_found(&graph, kind, name, &cluster.scope());
        }
        let has_disks = tree.iter().any(|it| it.disk);
        let matters = |gap: &&Gap| {
            let volumes = has_disks && gap.kind.as_deref() == Some("PersistentVolume");
            namespace.is_none() || reaches_out || volumes || catalog.may_be_in_a_namespace(gap)
        };
        let gaps: Vec<_> = graph.gaps().iter().filter(matters).collect();
        self.survey.print(draw(&tree), json!({"objects": tree}), &gaps)?;
        ensure_complete(&gaps)?;
        ensure!(!tree.iter().any(|it| it.uncertain), Refused(UNCERTAIN.into()));
        Ok(())
    }
}

/// As in kubectl, `NAME`, `NAME.GROUP` or `NAME.VERSION.GROUP`, and the first that fits.
fn resolve<'c>(catalog: &'c Catalog, word: &str) -> Result<&'c Kind> {
    let (name, group) = word.split_once('.').unzip();
    let fits = |kind: &&Kind| {
        let it = &kind.resource;
        let mut names = kind.aliases.iter().chain([&it.kind, &it.plural]);
        names.any(|it| it.eq_ignore_ascii_case(name.unwrap_or(word)))
            && group.is_none_or(|group| {
                group == it.group || group == format!("{}.{}", it.version, it.group)
            })
    };
    let found = catalog.kinds().iter().filter(|it| it.stored).find(fits);
    found.with_context(|| {
        format!("the cluster has no kind {word}; `kubectl api-resources` lists them")
    })
}

fn not_found(graph: &Graph, kind: &Kind, name: &str, scope: &str) -> Result<()> {
    let word = &kind.resource.kind;
    let hides = |gap: &&Gap| {
        gap.group == kind.resource.group && gap.kind.as_ref().is_none_or(|it| it == word)
    };
    match graph.gaps().iter().find(hides) {
        Some(gap) => bail!(Refused(gap.error.to_string())),
        None if kind.namespaced => {
            bail!("there is no {word} {name} in {scope}; check the name and -n")
        }
        None => bail!("there is no {word} {name}; check the name"),
    }
}

fn draw(tree: &[Branch]) -> String {
    let home = tree.first().and_then(|root| match &*root.object.kind {
        "Namespace" => Some(&root.object.name),
        _ => root.object.namespace.as_ref(),
    });
    let lines = tree.iter().zip(stems(tree)).map(|(it, stem)| {
        let mut object = it.object.clone();
        object.namespace.take_if(|namespace| it.depth > 0 && Some(&*namespace) == home);
        let disk = if it.disk { " [DISK]" } else { "" };
        let note = match (it.fate, &it.note) {
            (Fate::Survives, why) => format!(" (survives: {})", why.as_deref().unwrap_or_default()),
            (Fate::Deleted, Some(why)) => format!(" ({why})"),
            (Fate::Deleted, None) => String::new(),
        };
        format!("{stem}{object}{disk}{note}\n")
    });
    lines.collect::<String>() + "\n" + &summary(tree)
}

/// The lines to the left of each object. Walking backwards tells whether a sibling follows.
fn stems(tree: &[Branch]) -> Vec<String> {
    let mut goes_on: Vec<bool> = Vec::new();
    let stem = |it: &Branch| {
        goes_on.resize(it.depth, false);
        let Some((own, above)) = goes_on.split_last_mut() else { return String::new() };
        let above: String = above.iter().map(|&more| if more { "│  " } else { "   " }).collect();
        above + if std::mem::replace(own, true) { "├─ " } else { "└─ " }
    };
    let mut stems: Vec<_> = tree.iter().rev().map(stem).collect();
    stems.reverse();
    stems
}

fn summary(tree: &[Branch]) -> String {
    let (deleted, spared): (Vec<_>, Vec<_>) = tree.iter().partition(|it| it.fate == Fate::Deleted);
    // A claim and the volume beneath it are one disk.
    let is_own_disk =
        |it: &&&Branch| it.disk && (it.object.namespace.is_some() || it.note.is_none());
    let outlives_its_claim = |pair: &&[Branch]| {
        let (claim, volume) = (&pair[0], &pair[1]);
        claim.disk && volume.disk && volume.depth > claim.depth && volume.fate == Fate::Survives
    };
    let kept = tree.windows(2).filter(outlives_its_claim).count();
    let disks = match deleted.iter().filter(is_own_disk).count().saturating_sub(kept) {
        0 if kept > 0 => "no disk's data".into(),
        0 => "no disk".into(),
        count => counted(count, "disk"),
    };
    let spared = match spared.len() {
        0 => String::new(),
        count => format!(" It leaves {}.", counted(count, "object")),
    };
    format!("A delete removes {}, with {disks}.{spared}", counted(deleted.len(), "object"))
}
