//! An example's Pod as a plain StatefulSet, behind a Service that leads to every Ready member.

use anyhow::{Result, ensure};
use fleetwright_api_types::{Peers, keys::FLEET_LABEL};
use k8s_openapi::api::apps::v1::StatefulSet;
use k8s_openapi::api::core::v1::ConfigMap;
use kube::api::Patch;
use serde_json::{Value, json};

use super::ledger::Ledger;
use super::{Member, Service, Site};

const MEMBERS: i32 = 3;
/// Holds FLEET_STATE.
const CONFIG_MAP: &str = "state";

/// Creates it, and once it is whole starts a client that writes to it.
pub(super) async fn start(service: &'static dyn Service, site: &Site) -> Result<Ledger> {
    service.create_prerequisites(site).await?;
    for object in objects(service, site.namespace())? {
        site.create(object).await?;
    }
    let address = format!("{}:{}", site.address().await?, service.port());
    let open = async || Ledger::open(service, &address).await;
    let ledger = site.eventually("the service to take a client", open).await?;
    rolled_out(site, &ledger).await?;
    let existing = Patch::Merge(json!({"data": {"FLEET_STATE": "existing"}}));
    site.api::<ConfigMap>().patch(CONFIG_MAP, &Default::default(), &existing).await?;
    Ok(ledger)
}

/// As `kubectl rollout restart` does.
pub(super) async fn roll(site: &Site, ledger: &Ledger) -> Result<()> {
    site.api::<StatefulSet>().restart(ledger.service().name()).await?;
    rolled_out(site, ledger).await
}

fn objects(service: &'static dyn Service, namespace: &str) -> Result<[Value; 4]> {
    let (name, mut spec) = (service.name(), service.manifest()?["spec"].take());
    let (labels, headless) = (json!({FLEET_LABEL: name}), format!("{name}-peers"));
    let domain = format!("{headless}.{namespace}.svc");
    let peers: Option<Peers> = serde_json::from_value(spec["peers"].take())?;
    let variables = [
        json!({"name": "FLEET_NAME", "value": name}),
        json!({"name": "FLEET_MEMBER", "valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}}),
        json!({"name": "FLEET_PEER_DOMAIN", "value": domain}),
        json!({"name": "FLEET_HOST", "value": format!("$(FLEET_MEMBER).{domain}")}),
        json!({"name": "FLEET_PEERS", "value": peers.unwrap_or_default().list(name, &domain, MEMBERS)}),
    ];
    let mut template = spec["template"].take();
    template["metadata"]["labels"][FLEET_LABEL] = json!(name);
    let container = &mut template["spec"]["containers"][0];
    let mount = json!({"name": "data", "mountPath": spec["disks"][0]["mountPath"]});
    prepend(&mut container["env"], &variables);
    prepend(&mut container["envFrom"], &[json!({"configMapRef": {"name": CONFIG_MAP}})]);
    prepend(&mut container["volumeMounts"], &[mount]);
    let disk =
        json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}});
    let set = json!({
        "replicas": MEMBERS,
        "serviceName": headless,
        "podManagementPolicy": "Parallel",
        "selector": {"matchLabels": labels},
        "template": template,
        "volumeClaimTemplates": [{"metadata": {"name": "data"}, "spec": disk}],
    });
    let peers = json!({"selector": labels, "clusterIP": "None", "publishNotReadyAddresses": true});
    let clients = json!({"selector": labels, "ports": [{"port": service.port()}]});
    let object = |version, kind, name: &str, field: &str, content| {
        let metadata = json!({"name": name});
        json!({"apiVersion": version, "kind": kind, "metadata": metadata, field: content})
    };
    Ok([
        object("v1", "ConfigMap", CONFIG_MAP, "data", json!({"FLEET_STATE": "new"})),
        object("v1", "Service", &headless, "spec", peers),
        object("v1", "Service", name, "spec", clients),
        object("apps/v1", "StatefulSet", name, "spec", set),
    ])
}

fn prepend(list: &mut Value, items: &[Value]) {
    *list = items.iter().chain(list.as_array().into_iter().flatten()).cloned().collect();
}

async fn rolled_out(site: &Site, ledger: &Ledger) -> Result<()> {
    let is_done = async || {
        let set = json!(site.api::<StatefulSet>().get(ledger.service().name()).await?);
        let (status, wanted) = (&set["status"], &set["spec"]["replicas"]);
        let is_current = status["observedGeneration"] == set["metadata"]["generation"];
        let is_whole = status["updatedReplicas"] == *wanted && status["readyReplicas"] == *wanted;
        ensure!(is_current && is_whole, "its status is {status}");
        Ok(())
    };
    site.eventually("the StatefulSet to be rolled out", is_done).await?;
    let before = ledger.acknowledged();
    let members: Vec<_> = site.pods().await?.iter().map(Member::of).collect();
    let is_whole = async || ledger.check_whole(before, &members).await;
    site.eventually("the service to take writes on all members", is_whole).await
}
