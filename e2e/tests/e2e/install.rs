//! Installing from the files of a release, in a folder outside the checkout.

use std::{fs, path::Path};

use fleetwright_cluster::{ControlPlane, OperatorImage, Program, wait_for};
use fleetwright_e2e::{Output, SimulatedCluster, binary, prelude::*, script};
use std::time::Duration;

const VERSION: &str = env!("CARGO_PKG_VERSION");
const IMAGE: &str = "registry.example.com/fleetwright";

pub(crate) fn tests() -> Tests {
    standalone![each_file_of_a_release_installs].slow()
}

/// A shell in the release's folder, in which `fleetwright` is the program from the archive.
struct User<'a> {
    plane: &'a ControlPlane,
    folder: &'a Path,
}

impl User<'_> {
    async fn run(&self, commands: &str) -> Result<Output> {
        let commands = format!("fleetwright() {{ ./fleetwright \"$@\"; }}\n{commands}");
        script(self.plane, self.folder, &commands).await
    }

    /// For what follows a change of rights, which the API server takes a moment to see.
    async fn until(&self, commands: &str, code: i32) -> Result<Output> {
        let run = || async { Ok(Some(self.run(commands).await?).filter(|it| it.code == code)) };
        wait_for(commands, Duration::from_secs(120), run).await
    }
}

async fn each_file_of_a_release_installs() -> Result<()> {
    let (cluster, folder) = (SimulatedCluster::start().await?, tempfile::tempdir()?);
    let (plane, release) = (&cluster.control_plane, folder.path().join("release"));
    let mut build = String::new();
    for name in OperatorImage::BINARIES {
        build += &format!("strip -o {name} '{}'\n", binary(name)?.display());
    }
    build += &format!(
        "'{}' release --binaries \"$PWD\" -o \"$PWD/release\" --repository {IMAGE} --url https://example.com/v/",
        binary("xtask")?.display()
    );
    script(plane, folder.path(), &build).await?.expect(0, &[]);

    let user = User { plane, folder: &release };
    the_archive_installs_by_hand_and_with_krew(&user).await?;
    the_binary_installs_and_upgrades(&user).await?;
    users_with_the_default_roles_can_use_fleets(&user).await?;
    uninstall_leaves_the_fleets_and_no_right(&user).await?;
    the_plain_manifest_and_the_charts_install(&user).await
}

async fn the_archive_installs_by_hand_and_with_krew(user: &User<'_>) -> Result<()> {
    let read = |file| fs::read_to_string(user.folder.join(file));
    let manifest: Value = serde_saphyr::from_str(&read("fleetwright.yaml")?)?;
    let uri = manifest["spec"]["platforms"][0]["uri"].as_str().unwrap_or_default();
    let archive = uri.strip_prefix("https://example.com/v/").context("the URL is another")?;
    let by_hand = format!("sha256sum --check SHA256SUMS; tar -xf {archive}; fleetwright --version");
    let version = format!("fleetwright {VERSION}");
    user.run(&by_hand).await?.expect(0, &["install.yaml: OK", &version]);

    // With `--archive` and without its check for upgrades, krew makes no connection.
    let krew = user.plane.tools().path(Program::Krew).await?;
    let with_krew = format!(
        "export KREW_ROOT=$PWD/krew KREW_NO_UPGRADE_CHECK=1 PATH=$PWD/krew/bin:$PATH
         '{}' install --manifest fleetwright.yaml --archive {archive}
         kubectl fleetwright --version; kubectl fleetwright --help",
        krew.display()
    );
    user.run(&with_krew).await?.expect(0, &[&version, "Usage: kubectl fleetwright"]);

    let sbom: Value = serde_json::from_str(&read("sbom.cdx.json")?)?;
    let lists = |name: &str| {
        sbom["components"].as_array().is_some_and(|all| all.iter().any(|it| it["name"] == name))
    };
    assert_eq!(["rustls", "fleetwright-healing", "mlua"].map(lists), [true, true, false]);
    Ok(())
}

async fn the_binary_installs_and_upgrades(user: &User<'_>) -> Result<()> {
    let install = format!("fleetwright install --image {IMAGE}");
    user.run("kubectl delete crd fleets.fleetwright.dev").await?.expect(0, &[]);
    user.run("fleetwright doctor")
        .await?
        .expect(1, &["fleets.fleetwright.dev is missing", "There is no operator"]);
    user.run(&format!("{install} -n ops"))
        .await?
        .expect(0, &["Created fleets", "Installed the operator in ops"]);
    user.until("fleetwright doctor", 0).await?.expect(0, &["It has the rights"]);

    let damage = r#"kubectl label -n ops deployment fleetwright app.kubernetes.io/version=0.0.1 --overwrite
        kubectl patch -n ops deployment fleetwright --type=json \
          -p '[{"op": "add", "path": "/spec/template/spec/containers/0/args/-", "value": "--keep-volumes-for=720h"}]'
        kubectl create clusterrole retired --verb=get --resource=secrets
        kubectl label clusterrole retired app.kubernetes.io/managed-by=fleetwright-install app.kubernetes.io/instance=ops
        kubectl delete clusterrolebinding fleetwright-nodes-ops"#;
    user.run(damage).await?.expect(0, &[]);
    let doctor = user.until("fleetwright doctor | grep 'may not get nodes' -B9", 0).await?;
    doctor.expect(0, &["at 0.0.1, which is older", "Run `fleetwright install"]);

    user.run(&format!("{install}:next --credentials"))
        .await?
        .expect(0, &["Upgraded the operator in ops"]);
    user.until("fleetwright doctor", 0).await?;
    let live = user
        .run("kubectl get -n ops deployment fleetwright -o yaml; kubectl get clusterrole retired")
        .await?;
    live.expect(
        1,
        &[
            "fleetwright:next",
            "--keep-volumes-for=720h",
            "--credentials=true",
            "\"retired\" not found",
        ],
    );

    let bad = format!("fleetwright install --image {} --timeout 2s", Fault::CrashLoop.image());
    user.run(&bad).await?.expect(1, &["not Ready after 2s", "earlier one goes on"]);
    let newer =
        "kubectl label -n ops deployment fleetwright app.kubernetes.io/version=99.0.0 --overwrite";
    user.run(&format!("{newer}; {install}")).await?.expect(1, &["--allow-downgrade"]);
    Ok(())
}

async fn users_with_the_default_roles_can_use_fleets(user: &User<'_>) -> Result<()> {
    let bind = "for it in view edit admin; do kubectl create rolebinding $it --clusterrole=$it --user=$it; done";
    user.run(bind).await?.expect(0, &[]);
    user.until("kubectl auth can-i create fleets --as admin", 0).await?;
    let work = "fleetwright new etcd db | kubectl apply --as edit -f -
        kubectl scale fleet db --replicas 5 --as edit; kubectl get fleets -o name --as view
        kubectl auth can-i patch fleets --as view || kubectl auth can-i patch fleets --subresource status --as admin";
    user.run(work).await?.expect(1, &["db scaled", "fleet.fleetwright.dev/db\nno\nno"]);
    Ok(())
}

async fn uninstall_leaves_the_fleets_and_no_right(user: &User<'_>) -> Result<()> {
    user.run("fleetwright uninstall").await?.expect(1, &["not confirmed"]);
    user.run("fleetwright uninstall --yes").await?.expect(0, &["Fleets: 1.", "The namespace ops"]);
    let kinds = "deploy,svc,sa,pdb,netpol,roles,rolebindings,clusterroles,clusterrolebindings,\
                 validatingadmissionpolicies,validatingadmissionpolicybindings,fleets";
    let left = user.run(&format!("kubectl get {kinds} -A -o name | grep fleetwright")).await?;
    assert_eq!(left.stdout, "fleet.fleetwright.dev/db\n");
    Ok(())
}

async fn the_plain_manifest_and_the_charts_install(user: &User<'_>) -> Result<()> {
    let plain = format!(
        "kubectl apply -f install.yaml
         kubectl rollout status -n fleetwright-system deployment/fleetwright
         digest=$(tar -xOf fleetwright-image-{VERSION}.tar index.json | grep -o 'sha256:[0-9a-f]*')
         kubectl get -n fleetwright-system deployment/fleetwright -o yaml | grep \"image: {IMAGE}:{VERSION}@$digest\"
         fleetwright install --image {IMAGE}; fleetwright uninstall --yes"
    );
    user.run(&plain).await?.expect(0, &["Upgraded the operator in fleetwright-system", "Removed"]);
    let charts = format!(
        "helm install crds fleetwright-crds-{VERSION}.tgz --take-ownership
         helm install own fleetwright-{VERSION}.tgz -n ops --wait
         kubectl get -n ops deployment,networkpolicy fleetwright -o yaml"
    );
    let words = [&format!("image: {IMAGE}:{VERSION}"), "metrics: enabled"];
    user.run(&charts).await?.expect(0, &words);
    user.until("fleetwright doctor", 0).await?;
    user.run(&format!("fleetwright install --image {IMAGE}"))
        .await?
        .expect(1, &["helm upgrade own -n ops"]);
    user.run("fleetwright uninstall --yes").await?.expect(1, &["helm uninstall own -n ops"]);
    Ok(())
}
