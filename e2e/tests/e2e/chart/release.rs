//! Installs, upgrades and uninstalls. Each test has a control plane of its own, with no nodes.

use std::time::Duration;

use fleetwright_api_types::keys::CRDS_MANAGED_BY;
use fleetwright_cluster::{ControlPlane, Program, repository_root, wait_for};
use fleetwright_e2e::{Helm, chart, prelude::*, script};

use super::{apply, crds, kubectl};

pub(super) fn tests() -> Tests {
    standalone![
        the_charts_work_under_helm_3,
        the_charts_work_under_helm_4,
        the_commands_in_the_guides_work
    ]
}

async fn the_charts_work_under_helm_3() -> Result<()> {
    story(Program::Helm).await
}

async fn the_charts_work_under_helm_4() -> Result<()> {
    story(Program::Helm4).await
}

/// With no nodes, nothing can wait for a Pod or run a hook.
async fn the_commands_in_the_guides_work() -> Result<()> {
    let plane = ControlPlane::start(Default::default()).await?;
    let impersonation = blocks_in("migrate.md", "console")?.concat().replace("$ ", "");
    let commands = [
        "kubectl create namespace shop\n".into(),
        commands_from("install.md", "helm install fleetwright-crds")?.replace(" ...", ""),
        commands_from("install.md", "helm uninstall")?,
        commands_from("install.md", "helm install fleetwright ")?,
        commands_from("install.md", "rbac/fleet-namespace.yaml")?,
        commands_from("upgrade.md", "fleetwright plan")?,
        commands_from("upgrade.md", "helm rollback")?,
        "kubectl apply -f docs/migration-example/crds.yaml\n".into(),
        "kubectl wait --for=condition=Established -f docs/migration-example/crds.yaml\n".into(),
        impersonation
            .replace("migration.yaml", "docs/migration-example/migration.yaml")
            .replace("wait --for=condition=Ready", "get"),
    ];
    let commands =
        commands.concat().replace(" --wait", "").replace("helm upgrade", "helm upgrade --no-hooks");

    let output = script(&plane, repository_root(), &commands).await?;

    output
        .expect(0, &["uninstalled", "has been upgraded", "Rollback was a success", "REVISION: 4"]);
    Ok(())
}

async fn story(version: Program) -> Result<()> {
    let plane = ControlPlane::start(Default::default()).await?;
    let helm = Helm::on(&plane, version, "fleetwright-system").await?;
    one_install_brings_all_and_uninstall_leaves_the_fleets(&plane, &helm).await?;
    the_crds_chart_takes_the_crds_over_and_keeps_them(&plane, &helm).await?;
    reused_values_may_lack_new_ones_and_hold_retired_ones(&plane, &helm).await?;
    the_role_file_grants_what_the_chart_leaves_out(&plane, &helm).await
}

/// Installs beside CRDs that exist, which Helm 4 would otherwise write over.
async fn install(helm: &Helm, values: Value) -> Result<String> {
    helm.run_with(&["install", "fleetwright", &chart("fleetwright"), "--skip-crds"], &values).await
}

async fn one_install_brings_all_and_uninstall_leaves_the_fleets(
    plane: &ControlPlane,
    helm: &Helm,
) -> Result<()> {
    let on = json!({"enabled": true});
    let values = json!({"claimProtection": on, "metrics": {"dashboard": on}});
    helm.run_with(
        &["install", "fleetwright", &chart("fleetwright"), "--create-namespace"],
        &values,
    )
    .await?;
    apply(plane, "docs/examples/nats.yaml").await?;

    helm.run(&["uninstall", "fleetwright"]).await?;

    assert_eq!(kubectl(plane, "get fleets -o name").await?, "fleet.fleetwright.dev/nats");
    let kinds = "clusterroles,clusterrolebindings,validatingadmissionpolicies,roles,deployments";
    let left = kubectl(plane, &format!("get {kinds} -A -o name")).await?;
    assert!(!left.contains("fleetwright"), "{left}");
    Ok(())
}

async fn the_crds_chart_takes_the_crds_over_and_keeps_them(
    plane: &ControlPlane,
    helm: &Helm,
) -> Result<()> {
    helm.run(&["install", "crds", &chart("fleetwright-crds"), "--take-ownership"]).await?;
    install(helm, json!({})).await?;

    helm.run(&["uninstall", "crds", "fleetwright"]).await?;

    for crd in fleetwright_api_types::crds() {
        let kept = crds(plane).get(&crd.name_any()).await?;
        assert_eq!(kept.metadata.deletion_timestamp, None);
        assert!(kept.annotations().contains_key(CRDS_MANAGED_BY), "{:?}", kept.annotations());
    }
    assert_eq!(kubectl(plane, "get fleets -o name").await?, "fleet.fleetwright.dev/nats");
    Ok(())
}

async fn reused_values_may_lack_new_ones_and_hold_retired_ones(
    plane: &ControlPlane,
    helm: &Helm,
) -> Result<()> {
    let old = plane.dir().join("old-chart");
    std::fs::create_dir(&old)?;
    std::fs::write(old.join("Chart.yaml"), "apiVersion: v2\nname: fleetwright\nversion: 0.0.1")?;
    let values = json!({"launcherImage": "l:1", "replicaCount": 0, "metrics": {"port": 9090}});
    std::fs::write(old.join("values.yaml"), values.to_string())?;
    helm.run(&["install", "fleetwright", &old.display().to_string()]).await?;

    // With no nodes the hook would never end. Helm renders it all the same.
    let upgrade = ["upgrade", "fleetwright", &chart("fleetwright"), "--reuse-values", "--no-hooks"];
    let notes = helm.run(&upgrade).await?;

    assert!(notes.contains("WARNING: launcherImage is retired and ignored"), "{notes}");
    let reused = helm.run(&["get", "manifest", "fleetwright"]).await?;
    helm.run(&["uninstall", "fleetwright"]).await?;
    let notes = install(helm, json!({"replicaCount": 0, "metrics": {"port": 9090}})).await?;
    assert!(!notes.contains("WARNING"), "{notes}");
    assert_eq!(reused, helm.run(&["get", "manifest", "fleetwright"]).await?);
    assert!(reused.contains("replicas: 0"), "{reused}");
    helm.run(&["uninstall", "fleetwright"]).await.map(drop)
}

async fn the_role_file_grants_what_the_chart_leaves_out(
    plane: &ControlPlane,
    helm: &Helm,
) -> Result<()> {
    let values = json!({"fleetNamespaces": ["default"], "rbac": {"createFleetRoles": false}});
    install(helm, values).await?;
    let ask = "auth can-i delete pvc --as system:serviceaccount:fleetwright-system:fleetwright";
    let answer = async |wanted: &str| {
        let given = || async { Ok((kubectl(plane, ask).await? == wanted).then_some(())) };
        wait_for(&format!("the answer {wanted}"), Duration::from_secs(60), given).await
    };
    answer("no").await?;

    apply(plane, "rbac/fleet-namespace.yaml").await?;

    answer("yes").await
}
