//! Installs, upgrades and uninstalls. Each test has a control plane of its own, with no nodes.

use std::time::Duration;

use fleetwright_api_types::keys::{CRDS_MANAGED_BY, VERSION};
use fleetwright_cluster::{ControlPlane, Program, repository_root, wait_for};
use fleetwright_e2e::{Helm, chart, prelude::*, script};
use kube::api::{Patch, PatchParams};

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
    an_install_leaves_newer_crds_and_has_older_ones_upgraded(&plane, &helm).await?;
    the_crds_chart_takes_the_crds_over_and_keeps_them(&plane, &helm).await?;
    reused_values_may_lack_new_ones_and_hold_old_defaults(&plane, &helm).await?;
    the_role_file_grants_what_the_chart_leaves_out(&plane, &helm).await
}

async fn install(helm: &Helm, values: Value) -> Result<String> {
    helm.run_with(&["install", "fleetwright", &chart("fleetwright")], &values).await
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

async fn an_install_leaves_newer_crds_and_has_older_ones_upgraded(
    plane: &ControlPlane,
    helm: &Helm,
) -> Result<()> {
    // Under Helm's own name, so that no conflict between field managers protects the CRD.
    let set_version = async |version: &str| {
        let mut crd = json!(fleetwright_api_types::crds().remove(0));
        crd["metadata"]["annotations"][VERSION] = json!(version);
        let name = crd["metadata"]["name"].as_str().unwrap_or_default();
        let as_helm = PatchParams::apply("helm").force();
        crds(plane).patch(name, &as_helm, &Patch::Apply(&crd)).await
    };
    let newer = set_version("99.0.0").await?;

    install(helm, json!({})).await?;

    assert_eq!(crds(plane).get(&newer.name_any()).await?.annotations()[VERSION], "99.0.0");
    helm.run(&["uninstall", "fleetwright"]).await?;
    set_version("0.0.1").await?;
    let dry_run = ["install", "fleetwright", &chart("fleetwright"), "--dry-run=server"];
    let hooks = helm.run(&dry_run).await?;
    assert_eq!(hooks.matches("helm.sh/hook: pre-install,pre-upgrade").count(), 4, "{hooks}");
    Ok(set_version(env!("CARGO_PKG_VERSION")).await.map(drop)?)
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

async fn reused_values_may_lack_new_ones_and_hold_old_defaults(
    plane: &ControlPlane,
    helm: &Helm,
) -> Result<()> {
    let old = plane.dir().join("old-chart");
    std::fs::create_dir(&old)?;
    std::fs::write(old.join("Chart.yaml"), "apiVersion: v2\nname: fleetwright\nversion: 0.0.1")?;
    let values = json!({"launcherImage": "l:1", "replicaCount": 0, "metrics": {"port": 9090},
        "retainReplacedVolumes": false, "rolloutProtection": {"enabled": false}});
    std::fs::write(old.join("values.yaml"), values.to_string())?;
    helm.run(&["install", "fleetwright", &old.display().to_string()]).await?;

    // With no nodes the hook would never end. Helm renders it all the same.
    let upgrade = ["upgrade", "fleetwright", &chart("fleetwright"), "--reuse-values", "--no-hooks"];
    let notes = helm.run(&upgrade).await?;

    assert!(notes.contains("WARNING: launcherImage is retired and ignored"), "{notes}");
    assert!(notes.contains("so `false` in them counts as not set"), "{notes}");
    let reused = helm.run(&["get", "manifest", "fleetwright"]).await?;
    let notes = helm.run(&[&upgrade[..], &["--set=valuesVersion=2"]].concat()).await?;
    assert!(notes.contains("WARNING: volumes are not kept"), "{notes}");
    helm.run(&["uninstall", "fleetwright"]).await?;
    let notes = install(helm, json!({"replicaCount": 0, "metrics": {"port": 9090}})).await?;
    assert!(!notes.contains("WARNING") && notes.contains("is kept for 168h"), "{notes}");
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
