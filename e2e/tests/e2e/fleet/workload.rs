//! What a Fleet is made of.

use fleetwright_e2e::prelude::*;

pub(super) fn tests() -> Tests {
    tests![
        a_persistent_fleet_is_a_stateful_set_with_services_and_a_budget,
        a_bucket_fleet_is_a_deployment_that_knows_its_bucket,
        an_ordered_bucket_fleet_has_stable_names_and_no_disks,
        the_budget_spares_all_but_one_member_and_never_an_unready_one,
        isolation_opens_client_ports_to_clients_and_peer_ports_to_members,
    ]
}

fn each(list: &Value, field: &str) -> Vec<Value> {
    list.as_array().into_iter().flatten().map(|item| item[field].clone()).collect()
}

fn variable<'c>(container: &'c Value, name: &str) -> &'c Value {
    let mut variables = container["env"].as_array().into_iter().flatten();
    variables.find(|variable| variable["name"] == name).unwrap_or(&Value::Null)
}

/// The names of the Pods that a map of labels selects.
async fn selected(t: &TestContext, labels: &Value) -> Result<Vec<String>> {
    let labels = labels.as_object().filter(|it| !it.is_empty()).context("an empty selector")?;
    let mut pods = t.api::<Pod>().list(&Default::default()).await?.items;
    pods.retain(|pod| labels.iter().all(|(key, value)| json!(pod.labels().get(key)) == *value));
    Ok(pods.iter().map(ResourceExt::name_any).collect())
}

async fn a_persistent_fleet_is_a_stateful_set_with_services_and_a_budget(
    t: &TestContext,
) -> Result<()> {
    t.persistent("other").with(json!({"replicas": 1})).create().await?.ready().await?;
    let own = json!({"name": "ADVERTISE", "value": "$(FLEET_MEMBER).$(FLEET_PEER_DOMAIN)"});
    let container = json!({"name": "service", "image": V1, "env": [own]});
    let queue =
        t.persistent("queue").with_pod(json!({"containers": [container]})).running().await?;

    let set = t.json::<StatefulSet>("queue").await?;
    assert_eq!(set["spec"]["podManagementPolicy"], "Parallel");
    assert_eq!(set["spec"]["serviceName"], "queue-peers");
    assert_eq!(set["spec"]["updateStrategy"]["type"], "RollingUpdate");
    assert!(set["spec"]["updateStrategy"]["rollingUpdate"]["partition"].as_u64() >= Some(3));

    let clients = t.json::<Service>("queue").await?;
    assert_eq!(each(&clients["spec"]["ports"], "port"), [4222]);
    let peers = t.json::<Service>("queue-peers").await?;
    assert_eq!(peers["spec"]["clusterIP"], "None");
    assert_eq!(peers["spec"]["publishNotReadyAddresses"], true);
    let mut ports = peers["spec"]["ports"].as_array().into_iter().flatten();
    assert!(ports.any(|port| port["port"] == 6222 && port["appProtocol"] == "tcp"));

    let budget = t.json::<PodDisruptionBudget>("queue").await?;
    let selectors = [&clients["spec"]["selector"], &peers["spec"]["selector"]];
    for selector in selectors.into_iter().chain([&budget["spec"]["selector"]["matchLabels"]]) {
        assert_eq!(selected(t, selector).await?, ["queue-0", "queue-1", "queue-2"]);
    }
    let fleet = queue.get().await?;
    for child in [set, clients, peers, budget] {
        assert_eq!(child["metadata"]["labels"]["fleetwright.dev/fleet"], "queue");
        assert_eq!(each(&child["metadata"]["ownerReferences"], "uid"), [json!(fleet.uid())]);
    }
    assert!(fleet.finalizers().is_empty());
    assert!(!t.exists::<NetworkPolicy>("queue").await?);
    assert_eq!(queue.disks().await?.len(), 3);

    let container = &t.json::<Pod>("queue-1").await?["spec"]["containers"][0];
    assert!(each(&container["volumeMounts"], "mountPath").contains(&json!("/data")));
    assert_eq!(variable(container, "FLEET_NAME")["value"], "queue");
    let member = &variable(container, "FLEET_MEMBER")["valueFrom"];
    assert_eq!(member["fieldRef"]["fieldPath"], "metadata.name");
    let domain = variable(container, "FLEET_PEER_DOMAIN")["value"].as_str().unwrap_or_default();
    assert!(domain.starts_with(&format!("queue-peers.{}.svc", t.namespace)), "{domain}");
    assert_eq!(container["env"][3], own, "the user's variables come last, so that they expand");
    Ok(())
}

async fn a_bucket_fleet_is_a_deployment_that_knows_its_bucket(t: &TestContext) -> Result<()> {
    let endpoint = "http://storage.example:8333";
    let bucket = json!({"endpoint": endpoint, "region": "north-1", "credentialsSecret": "keys"});
    let web = t.bucket("web").with(json!({"bucket": bucket})).running().await?;

    let spec = &t.json::<Deployment>("web").await?["spec"];
    assert_eq!(spec["strategy"]["rollingUpdate"], json!({"maxUnavailable": 1, "maxSurge": 0}));
    let container = &spec["template"]["spec"]["containers"][0];
    let url = format!("s3://{}/web", t.namespace);
    assert_eq!(variable(container, "FLEET_BUCKET_URL")["value"], url);
    assert_eq!(variable(container, "FLEET_BUCKET_ENDPOINT")["value"], endpoint);
    assert_eq!(variable(container, "FLEET_BUCKET_REGION")["value"], "north-1");
    assert_eq!(container["envFrom"][0]["secretRef"]["name"], "keys");

    assert_eq!(web.pods().await?.len(), 3);
    assert_eq!(t.names::<Service>().await?, ["web", "web-peers"]);
    assert_eq!(t.names::<PodDisruptionBudget>().await?, ["web"]);
    assert!(t.names::<StatefulSet>().await?.is_empty());
    assert!(t.names::<PersistentVolumeClaim>().await?.is_empty());
    Ok(())
}

async fn an_ordered_bucket_fleet_has_stable_names_and_no_disks(t: &TestContext) -> Result<()> {
    t.sim.require_quorum(&t.namespace, 2);

    t.bucket("web").with(json!({"layout": "Ordered"})).running().await?;

    assert_eq!(t.names::<Pod>().await?, ["web-0", "web-1", "web-2"]);
    assert!(t.names::<Deployment>().await?.is_empty());
    assert!(t.names::<PersistentVolumeClaim>().await?.is_empty());
    Ok(())
}

async fn the_budget_spares_all_but_one_member_and_never_an_unready_one(
    t: &TestContext,
) -> Result<()> {
    let patient = json!({"terminationGracePeriodSeconds": 3600});
    let queue = t.persistent("queue").with_pod(patient).running().await?;
    let budget_counts = async |healthy: u64| {
        let status = t.json::<PodDisruptionBudget>("queue").await?["status"].take();
        ensure!(status["currentHealthy"] == healthy, "it says {status}");
        Ok(())
    };
    t.eventually("the budget", async || budget_counts(3).await).await?;

    queue.hang_on_stop(2);
    assert!(queue.evict(2).await?);
    assert!(!queue.evict(1).await?, "one member is away already");

    queue.fail(0, Fault::CrashLoop).await?;
    assert!(queue.evict(0).await?, "an unready member never blocks a drain");
    queue.let_stop(2);
    Ok(())
}

async fn isolation_opens_client_ports_to_clients_and_peer_ports_to_members(
    t: &TestContext,
) -> Result<()> {
    let shop = json!({"podSelector": {"matchLabels": {"app": "shop"}}});
    let isolated = json!({"isolation": {"clients": [shop]}});
    let queue = t.persistent("queue").with(isolated).running().await?;

    let policy = t.json::<NetworkPolicy>("queue").await?["spec"].take();
    let members = ["queue-0", "queue-1", "queue-2"];
    assert_eq!(selected(t, &policy["podSelector"]["matchLabels"]).await?, members);
    assert_eq!(policy["policyTypes"], json!(["Ingress"]));
    assert!(admitted(&policy, 4222)?.contains(&shop));
    let [peers, operator] = &admitted(&policy, 6222)?[..] else { bail!("too many: {policy}") };
    assert_eq!(operator["podSelector"]["matchLabels"]["app.kubernetes.io/name"], "fleetwright");
    assert_eq!(selected(t, &peers["podSelector"]["matchLabels"]).await?, members);
    assert!(peers["namespaceSelector"].is_null());

    queue.patch(json!({"isolation": {"clients": []}, "healing": {"forceDelete": "Never"}})).await?;
    queue.ready().await?;
    let policy = t.json::<NetworkPolicy>("queue").await?["spec"].take();
    assert!(admitted(&policy, 4222)?.iter().all(|source| source == peers), "{policy}");

    queue.patch(json!({"isolation": null})).await?;
    t.gone::<NetworkPolicy>("queue").await?;
    t.check_undisturbed().await
}

/// Who may reach a port. A rule without sources admits everyone, and is an error.
fn admitted(policy: &Value, port: u16) -> Result<Vec<Value>> {
    let mut sources = Vec::new();
    for rule in policy["ingress"].as_array().into_iter().flatten() {
        let ports = each(&rule["ports"], "port");
        if ports.is_empty() || ports.contains(&json!(port)) {
            let from = rule["from"].as_array().filter(|from| !from.is_empty());
            sources.extend(from.with_context(|| format!("{port} is open to all"))?.clone());
        }
    }
    Ok(sources)
}
