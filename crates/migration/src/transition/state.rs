//! What the steps of one CRD's transition share.

use std::{cell::RefCell, path::PathBuf, rc::Rc};

use fleetwright_client::GuardedClient;
use fleetwright_schema_check::Crd;
use serde_json::Value;

use super::writers::OtherWriters;
use crate::{
    Credential, Error, Progress, Settings,
    backup::Journal,
    crd,
    managed_fields::ManagedFields,
    rules::{Move, path::Path},
};

/// The field manager of all writes to CRDs and objects. It owns nothing once a run has ended.
pub(super) const MANAGER: &str = "fleetwright-upgrade";
/// How often one write is tried against other writers.
pub(super) const ATTEMPTS: usize = 50;

/// An object in its new shape.
#[derive(Default)]
pub(crate) struct Reshaped {
    pub(crate) object: Value,
    /// The Secrets that it needs.
    pub(crate) credentials: Vec<Credential>,
    pub(crate) moves: Vec<Move>,
    /// Who owned the fields that come back.
    pub(crate) earlier_owners: ManagedFields,
}

/// Gives an object's new shape, or why it has none that loses nothing. It is given the journal.
type Reshape<'a> = Box<dyn Fn(&Journal, &Value) -> Result<Reshaped, Error> + 'a>;

pub(crate) struct SchemaTransition<'a> {
    /// Writes as [`MANAGER`].
    pub(crate) client: GuardedClient,
    pub(crate) settings: Settings<'a>,
    pub(crate) writers: Rc<OtherWriters>,
    /// The CRD as the cluster has it, which may be the bridge of an earlier run.
    pub(crate) from: Crd,
    pub(crate) to: Crd,
    pub(crate) reshape: Reshape<'a>,
    /// The paths that reshaping may change.
    pub(crate) touched: Vec<Path>,
    /// Who owned the CRD's own fields before the first run began.
    pub(crate) crd_owners: ManagedFields,
    pub(crate) backup_root: PathBuf,
    pub(crate) journal: Journal,
    /// The CRD's spec as this run last saw it served. It begins as that of `from`.
    pub(crate) served: RefCell<Value>,
}

impl<'a> SchemaTransition<'a> {
    /// One that touches no path, has no backup yet, and looks out for no other writer.
    pub(crate) fn new(
        client: &GuardedClient,
        settings: Settings<'a>,
        from: Crd,
        to: Crd,
        reshape: Reshape<'a>,
    ) -> Result<Self, Error> {
        check_versions(&from, &to)?;
        Ok(Self {
            client: client.as_manager(MANAGER),
            settings,
            writers: Rc::default(),
            crd_owners: ManagedFields::of(from.manifest()),
            served: from.manifest()["spec"].clone().into(),
            from,
            to,
            reshape,
            touched: Vec::new(),
            backup_root: PathBuf::new(),
            journal: Journal::default(),
        })
    }

    /// Whether an earlier run has begun with this CRD and has not ended.
    pub(crate) fn is_resumed(&self) -> bool {
        crd::unfinished(&self.from).is_some()
    }

    pub(crate) fn begin(&self, stage: &'static str) {
        (self.settings.progress)(Progress::beginning(self.to.name(), stage));
    }
}

/// `owners`, with each entry at a version that `crd` has.
pub(crate) fn at_versions_of(crd: &Crd, owners: &ManagedFields) -> ManagedFields {
    let api_version = |version: &str| format!("{}/{version}", crd.group());
    let stays = |named: &str| crd.versions().iter().any(|it| api_version(it.name()) == named);
    owners.at_version(&api_version(crd.storage_version().name()), stays)
}

/// Refuses two CRDs between which the fate of values cannot be seen or foretold.
fn check_versions(from: &Crd, to: &Crd) -> Result<(), Error> {
    let (old, new) = (from.storage_version(), to.storage_version());
    if let Some(hidden) = [old, new].into_iter().find(|version| !version.is_served()) {
        let name = hidden.name();
        return Err(Error::refused(format!(
            "the storage version {name} is not served, so what is stored cannot be read. Serve it"
        )));
    }
    if old.name() != new.name() && (from.converts_by_webhook() || to.converts_by_webhook()) {
        return Err(Error::refused(format!(
            "a conversion webhook decides what becomes of values between {} and {}, so a loss \
             cannot be ruled out. Change the storage version as the CRD's own project describes",
            old.name(),
            new.name()
        )));
    }
    Ok(())
}
