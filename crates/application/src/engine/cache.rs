//! The mirrors, and whose turn each change in them calls for.
//!
//! Each mirror starts only once the one before shows a need for it. So without the right to list
//! definitions nothing else is asked for, and without a kind of Application Flux need not be there.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
    task::{Context, Poll},
};

use fleetwright_api_types::{ApplicationDefinition, keys::DEFINITION_LABEL};
use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use kube::{Client, api::ApiResource};

use super::{
    Key,
    mirror::{Changed, Mirror, Scope},
};
use crate::{
    application::{self, Application, LeftInstalled, Release},
    definition::{self, Definition},
    head::Id,
    served::Served,
};

/// What a turn starts from.
pub(super) enum Work {
    Definition(definition::Seen),
    Application(application::Seen),
    LeftInstalled(LeftInstalled),
}

/// A kind that is served, and its objects.
struct Tenancy {
    kind: Arc<Served>,
    applications: Mirror<Application>,
}

pub(super) struct Cache {
    client: Client,
    scopes: Vec<Scope>,
    definitions: Mirror<Definition>,
    crds: Mirror<Served>,
    releases: Mirror<Release>,
    /// By the name of the CRD.
    tenancies: BTreeMap<String, Tenancy>,
    /// Each object that has been given a turn, so that it gets a last one when it is gone.
    known: BTreeSet<Key>,
}

impl Cache {
    pub(super) fn new(client: Client, namespaces: &[String]) -> Self {
        let scopes: Vec<_> = namespaces.iter().cloned().map(Some).collect();
        let scopes = if scopes.is_empty() { vec![None] } else { scopes };
        let definitions = ApiResource::erase::<ApplicationDefinition>(&());
        let crds = ApiResource::erase::<CustomResourceDefinition>(&());
        Self {
            definitions: Mirror::new(&client, &definitions, &[None], None, Definition::of),
            crds: Mirror::new(&client, &crds, &[None], Some(DEFINITION_LABEL), Served::of),
            releases: Mirror::new(&client, &Release::resource(), &scopes, None, Release::of),
            tenancies: BTreeMap::new(),
            known: BTreeSet::new(),
            client,
            scopes,
        }
    }

    /// Takes in one change, and returns whose turns it calls for.
    pub(super) fn poll_change(&mut self, task: &mut Context) -> Poll<Vec<Key>> {
        if self.definitions.poll_change(task).is_ready()
            || (self.definitions.is_complete() && self.crds.poll_change(task).is_ready())
        {
            self.follow_crds();
            return Poll::Ready(self.everyone());
        }
        if !self.tenancies.is_empty()
            && let Poll::Ready(changed) = self.releases.poll_change(task)
        {
            let Some(Changed { id, deleted }) = changed else {
                return Poll::Ready(self.everyone());
            };
            let left = deleted.and_then(|it| LeftInstalled::of(&it)).map(Key::LeftInstalled);
            return Poll::Ready(self.claimants(&id).into_iter().chain(left).collect());
        }
        let changed =
            self.tenancies.values_mut().find_map(|it| match it.applications.poll_change(task) {
                Poll::Ready(changed) => Some((it.kind.clone(), changed)),
                Poll::Pending => None,
            });
        match changed {
            Some((kind, Some(Changed { id, .. }))) => {
                let held = self.definition_of(&kind).filter(|it| it.is_held());
                let held = held.map(|it| Key::Definition(it.head.name.clone()));
                Poll::Ready(held.into_iter().chain([key(&kind, &id)]).collect())
            }
            Some((_, None)) => Poll::Ready(self.everyone()),
            None => Poll::Pending,
        }
    }

    /// Nothing if the object is gone, or must wait for a change that will wake it again.
    pub(super) fn work(&mut self, key: &Key) -> Option<Work> {
        let work = match key {
            Key::Definition(name) => self.definition(name).map(Work::Definition),
            Key::Application { crd, namespace, name, .. } => {
                self.application(crd, namespace, name).map(Work::Application)
            }
            Key::LeftInstalled(left) => return Some(Work::LeftInstalled(left.clone())),
        };
        match work {
            Some(_) => self.known.insert(key.clone()),
            None => self.known.remove(key),
        };
        work
    }

    pub(super) fn refused_watches(&self) -> usize {
        let applications: usize = self.tenancies.values().map(|it| it.applications.refused()).sum();
        let releases = if self.tenancies.is_empty() { 0 } else { self.releases.refused() };
        self.definitions.refused() + self.crds.refused() + releases + applications
    }

    fn definition(&self, name: &str) -> Option<definition::Seen> {
        let definition = self.definitions.objects.get(&(String::new(), name.into()))?.clone();
        (!self.crds.is_pending("")).then(|| definition::Seen {
            definition,
            definitions: self.definitions.objects.values().cloned().collect(),
            kinds: self.crds.objects.values().cloned().collect(),
        })
    }

    fn application(&self, crd: &str, namespace: &str, name: &str) -> Option<application::Seen> {
        let Tenancy { kind, applications } = self.tenancies.get(crd)?;
        let application = applications.objects.get(&(namespace.into(), name.into()))?.clone();
        let release = (namespace.into(), format!("{}{name}", kind.prefix()?));
        let definition = self.definition_of(kind);
        // Until someone else's schema is undone, it may hide values that a write would lose.
        let is_mending = kind.drifted && definition.is_some_and(|it| !it.is_stalled());
        (!is_mending && !self.releases.is_pending(namespace)).then(|| application::Seen {
            kind: kind.clone(),
            defined: definition.is_some(),
            application,
            release: self.releases.objects.get(&release).cloned(),
        })
    }

    fn definition_of(&self, kind: &Served) -> Option<&Arc<Definition>> {
        self.definitions.objects.values().find(|it| it.holds(kind))
    }

    /// Watches the objects of each kind that is served, and of no other.
    fn follow_crds(&mut self) {
        let mut before = std::mem::take(&mut self.tenancies);
        for kind in
            self.crds.objects.values().filter(|it| it.established && it.definition.is_some())
        {
            let kept =
                before.remove(&kind.head.name).filter(|it| it.kind.head.uid == kind.head.uid);
            let start =
                || Mirror::new(&self.client, &kind.resource, &self.scopes, None, Application::of);
            let applications = kept.map_or_else(start, |it| it.applications);
            self.tenancies
                .insert(kind.head.name.clone(), Tenancy { kind: kind.clone(), applications });
        }
    }

    /// The Applications whose release would have this name. Prefixes can overlap.
    fn claimants(&self, (namespace, release): &Id) -> Vec<Key> {
        let claimant = |Tenancy { kind, applications }: &Tenancy| {
            let id = (namespace.clone(), release.strip_prefix(kind.prefix()?)?.to_owned());
            applications.objects.contains_key(&id).then(|| key(kind, &id))
        };
        self.tenancies.values().filter_map(claimant).collect()
    }

    /// The turn of an object that is settled costs no request.
    fn everyone(&self) -> Vec<Key> {
        let definitions =
            self.definitions.objects.keys().map(|(_, it)| Key::Definition(it.clone()));
        let applications = (self.tenancies.values())
            .flat_map(|it| it.applications.objects.keys().map(|id| key(&it.kind, id)));
        definitions.chain(applications).chain(self.known.iter().cloned()).collect()
    }
}

fn key(kind: &Served, id: &Id) -> Key {
    let (namespace, name) = id.clone();
    Key::Application {
        crd: kind.head.name.clone(),
        kind: kind.resource.kind.clone(),
        namespace,
        name,
    }
}
