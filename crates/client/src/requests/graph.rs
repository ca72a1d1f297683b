//! Reads what a [`Graph`] asks for.

use fleetwright_ownership::{Graph, RecordQuery, SpecQuery};
use kube::api::ListParams;

use super::{guarded_client::GuardedClient, scan::Extent};

impl GuardedClient {
    /// Adds the metadata of every object in the graph's scope.
    pub async fn read_metadata(&self, graph: &mut Graph<'_>) {
        let (catalog, namespaces, ignored_groups) = graph.scope();
        let extent = Extent { namespaces: &namespaces, ignored_groups: &ignored_groups };
        let gaps = self.scan(catalog, extent, |kind, meta| graph.add(kind, meta)).await;
        graph.set_gaps(gaps);
    }

    /// Adds the fields that `queries` ask for.
    pub async fn read_specs(&self, queries: Vec<SpecQuery>, graph: &mut Graph<'_>) {
        for query in queries {
            graph.add_specs(&query, self.list_with(&query.list, |it| query.pick(&it)).await);
        }
    }

    /// Adds Helm's record of each release that `queries` ask for. Returns whether there was any.
    pub async fn read_records(&self, queries: Vec<RecordQuery>, graph: &mut Graph<'_>) -> bool {
        for query in &queries {
            // A list needs no other right than the scan did.
            let only =
                ListParams::default().fields(&format!("metadata.name={}", query.secret.name));
            let found = self.list_selected(&query.secret, &only).await;
            graph.add_record(query, found.map(|mut it| it.pop()));
        }
        !queries.is_empty()
    }
}
