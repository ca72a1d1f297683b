//! A chart that has the new Kind takes over what the old chart installed.

use fleetwright_cluster::Program;
use fleetwright_e2e::{Helm, prelude::*};

use super::shop::{GROUP, NEW, OLD, Shop};

pub(super) fn tests() -> Tests {
    tests![
        helm_3_takes_over_a_target,
        helm_4_takes_over_a_target,
        a_target_whose_fields_are_still_ours_is_handed_over_by_the_next_run
    ]
}

const TEMPLATE: &str = "{{ range .Values.objects }}\n---\n{{ toYaml . }}\n{{ end }}\n";

/// The values for a chart that has one object of `kind`, and a controller.
fn values(kind: &str, spec: Value, replicas: u8) -> Value {
    let labels = json!({"app": "books"});
    let pod = json!({"nodeSelector": {fleetwright_sim::POOL: fleetwright_sim::SHARED_POOL}, "containers": [{"name": "main", "image": V1}]});
    json!({"objects": [
        {"apiVersion": format!("{GROUP}/v1alpha1"), "kind": kind, "metadata": {"name": "main"}, "spec": spec},
        {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "books"}, "spec": {"replicas": replicas,
            "selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}, "spec": pod}}},
    ]})
}

/// A release whose source was migrated, edited by Helm, and migrated again.
struct Release<'a> {
    shop: Shop<'a>,
    helm: Helm,
    chart: String,
}

async fn migrated(t: &TestContext, version: Program) -> Result<Release<'_>> {
    let mut shop = Shop::open(t).await?;
    let helm = Helm::with_kubeconfig(t.kubeconfig(), version, &t.namespace).await?;
    let chart = t.folder().join(format!("{}-chart", t.namespace));
    std::fs::create_dir_all(chart.join("templates"))?;
    std::fs::write(chart.join("Chart.yaml"), "{apiVersion: v2, name: books, version: 1.0.0}")?;
    std::fs::write(chart.join("templates/all.yaml"), TEMPLATE)?;
    shop.migration["spec"]["holdControllers"] =
        json!([{"namespace": t.namespace, "name": "books"}]);
    let release = Release { shop, helm, chart: chart.display().to_string() };
    for size in [3, 4] {
        release.upgrade(OLD, json!({"size": size, "admin": true}), 1).await?;
        if size == 3 {
            release.shop.child("main-data", &release.shop.get(OLD, "main").await?).await?;
        }
        release.shop.migrate(&[]).await?.expect(0, &["1 of 1 sources"]);
    }
    Ok(release)
}

impl Release<'_> {
    async fn upgrade(&self, kind: &str, spec: Value, replicas: u8) -> Result<()> {
        let upgrade = ["upgrade", "--install", "books", &self.chart];
        self.helm.run_with(&upgrade, &values(kind, spec, replicas)).await.map(drop)
    }

    /// Upgrades to the chart with the new Kind and another count of controllers, and returns the
    /// target's spec.
    async fn take_over(&self, spec: Value) -> Result<Value> {
        let shop = &self.shop;
        let uid = shop.get(NEW, "main").await?["metadata"]["uid"].take();
        self.upgrade(NEW, spec, 2).await?;
        shop.await_gone(OLD, "main").await?;
        shop.await_collector(OLD).await?;
        assert_eq!(shop.owners().await?, "main-data:Cluster");
        assert_eq!(shop.t.json::<Deployment>("books").await?["spec"]["replicas"], 2);
        let mut target = shop.get(NEW, "main").await?;
        assert_eq!(target["metadata"]["uid"], uid);
        Ok(target["spec"].take())
    }
}

/// Helm 3 patches only what differs between two of its own manifests.
async fn helm_3_takes_over_a_target(t: &TestContext) -> Result<()> {
    let release = migrated(t, Program::Helm).await?;
    for (asked, stored) in [(5, 4), (5, 4), (6, 6)] {
        let spec = json!({"size": asked, "superuser": true, "clusterID": "default"});
        assert_eq!(release.take_over(spec).await?["size"], stored);
    }
    Ok(())
}

/// The chart changes a copied field and one that a rule set, and leaves out one that was moved.
async fn check_taken_over_whole(release: &Release<'_>) -> Result<()> {
    let spec = release.take_over(json!({"size": 5, "clusterID": "east"})).await?;
    assert_eq!(spec, json!({"size": 5, "clusterID": "east", "tier": "standard"}));
    Ok(())
}

async fn helm_4_takes_over_a_target(t: &TestContext) -> Result<()> {
    check_taken_over_whole(&migrated(t, Program::Helm4).await?).await
}

async fn a_target_whose_fields_are_still_ours_is_handed_over_by_the_next_run(
    t: &TestContext,
) -> Result<()> {
    let release = migrated(t, Program::Helm4).await?;
    let ours = json!({"manager": "fleetwright", "operation": "Update", "apiVersion": format!("{GROUP}/v1alpha1"),
        "fieldsType": "FieldsV1", "fieldsV1": {"f:spec": {"f:size": {}, "f:superuser": {}, "f:clusterID": {}}}});
    let metadata = json!({"managedFields": [ours], "labels": null, "annotations": {"meta.helm.sh/release-name": null}});
    release.shop.edit(NEW, "main", json!({"metadata": metadata})).await?;

    release.shop.migrate(&[]).await?.expect(0, &["1 of 1 sources"]);

    check_taken_over_whole(&release).await
}
