//! The command, with the old CRDs and the objects in a cluster.

use fleetwright_cluster::Program;
use fleetwright_e2e::{Helm, binary, prelude::*};
use futures::{StreamExt, TryStreamExt, stream};

use super::Subject;

pub(super) fn tests() -> Tests {
    tests![
        every_page_is_read_and_a_dump_gives_the_same_findings,
        objects_that_cannot_be_listed_are_unknown,
        the_server_is_asked_in_a_dry_run,
        kubectl_reads_the_table_of_values_as_it_says,
        a_version_that_goes_strands_its_children,
        a_default_is_relied_on_where_the_server_then_changes_the_value,
        helm_deletes_the_crd_that_check_warns_of
    ]
}

/// The exit code, and each finding above a notice as `rule path object`.
pub(super) async fn check(t: &TestContext, flags: &str, new: &str) -> Result<(i32, Vec<String>)> {
    let line = format!("check -f - -o json {flags}");
    let output =
        t.run(binary("fleetwright")?, &Vec::from_iter(line.split_whitespace()), new).await?;
    let report: Value = serde_json::from_str(&output.stdout).context(output.stderr)?;
    let words = |finding: &Value| {
        let words = ["rule", "path", "object"].iter().filter_map(|key| finding[key].as_str());
        words.collect::<Vec<_>>().join(" ").replace(&format!("{}/", t.namespace), "")
    };
    let findings = report["findings"].as_array().into_iter().flatten();
    let findings = findings.filter(|it| it["severity"] != "notice" && it["path"] != "edition");
    Ok((output.code, findings.map(words).collect()))
}

/// The properties, and the one that `Subject::install` adds.
fn fields(mut properties: Value) -> Value {
    properties["edition"] = json!({"type": "string", "default": "old"});
    properties
}

async fn every_page_is_read_and_a_dump_gives_the_same_findings(t: &TestContext) -> Result<()> {
    let shops = Subject { t, kind: "Shop" };
    shops.install(&shops.crd(json!({"token": {"type": "string"}})), "old").await?;
    let create = async |index: usize| {
        let fields = if index.is_multiple_of(259) { json!({"token": "x"}) } else { json!({}) };
        anyhow::Ok(shops.create(&shops.object(&format!("s{index:03}"), fields), false).await??)
    };
    stream::iter(0..260).map(create).buffer_unordered(4).try_collect::<Vec<_>>().await?;

    let new = shops.crd(fields(json!({}))).to_string();
    let expected = ["field-removed token", "value-pruned token s000", "value-pruned token s259"];
    let expected = (1, expected.map(String::from).to_vec());
    assert_eq!(check(t, "", &new).await?, expected);
    assert_eq!(check(t, "-n default --fail-on loss", &new).await?.0, 0);
    for format in ["yaml", "json"] {
        let path = |what| t.folder().join(format!("{}-{what}.{format}", t.namespace));
        std::fs::write(
            path("crd"),
            t.kubectl(&["get", "crd", &shops.name(), "-o", format]).await?,
        )?;
        std::fs::write(path("objects"), t.kubectl(&["get", &shops.name(), "-o", format]).await?)?;
        let flags =
            format!("--from {} --objects {}", path("crd").display(), path("objects").display());
        assert_eq!(check(t, &flags, &new).await?, expected);
    }
    Ok(())
}

/// The user may only read, which also shows that `check` does nothing else.
async fn objects_that_cannot_be_listed_are_unknown(t: &TestContext) -> Result<()> {
    let (shops, user) = (Subject { t, kind: "Shop" }, format!("{}-reader", t.namespace));
    let crd = shops.crd(fields(json!({})));
    shops.install(&crd, "old").await?;
    let mut config = kube::config::Kubeconfig::read_from(t.kubeconfig())?;
    for auth in config.auth_infos.iter_mut().filter_map(|named| named.auth_info.as_mut()) {
        auth.impersonate = Some(user.clone());
    }
    let path = t.folder().join(format!("{user}.kubeconfig"));
    std::fs::write(&path, serde_json::to_vec(&config)?)?;
    let flags = format!("--fail-on loss --kubeconfig {}", path.display());
    for (verb, group, expected) in [
        ("get", "apiextensions.k8s.io".into(), (1, vec!["unknown".to_owned()])),
        ("list", shops.group(), (0, vec![])),
    ] {
        let role = format!("{user}-{verb}");
        let manifest = json!({"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRole",
            "metadata": {"name": role},
            "rules": [{"apiGroups": [group], "resources": ["*"], "verbs": [verb]}]});
        t.run(t.kubectl_path(), &["create", "-f-"], &manifest.to_string()).await?;
        t.kubectl(&[
            "create",
            "clusterrolebinding",
            &role,
            "--clusterrole",
            &role,
            "--user",
            &user,
        ])
        .await?;
        t.eventually("the permission to count", async || {
            let outcome = check(t, &flags, &crd.to_string()).await?;
            ensure!(outcome == expected, "{outcome:?}");
            Ok(())
        })
        .await?;
    }
    let untyped = shops.crd(fields(json!({"size": {}}))).to_string();
    let arguments = ["check", "-f-", "--kubeconfig", &path.display().to_string()];
    let output = t.run(binary("fleetwright")?, &arguments, &untyped).await?;
    output.expect(1, &["it was not asked", "would refuse the CRD: it needs a `type`"]);
    Ok(())
}

/// Only the API server knows that a duration is malformed.
async fn the_server_is_asked_in_a_dry_run(t: &TestContext) -> Result<()> {
    let (shops, stalls) = (Subject { t, kind: "Shop" }, Subject { t, kind: "Stall" });
    shops.install(&shops.crd(json!({})), "old").await?;
    let spec = async || t.kubectl(&["get", "crd", &shops.name(), "-o=jsonpath={.spec}"]).await;
    let before = spec().await?;
    for (duration, code, says) in [("1h", 0, "Safe: "), ("1d", 1, "refuses the CRD in a dry run")] {
        let rule = json!({"rule": format!("duration(self) < duration('{duration}')")});
        let wait = fields(json!({"wait": {"type": "string", "x-kubernetes-validations": [rule]}}));
        for subject in [&shops, &stalls] {
            let crd = subject.crd(wait.clone()).to_string();
            let output = t.run(binary("fleetwright")?, &["check", "-f-"], &crd).await?;
            output.expect(code, &[says]);
            ensure!(!output.stdout.contains("Whether this API server"), "{output:?}");
        }
    }
    for subject in [&shops, &stalls] {
        let crd = subject.crd(fields(json!({"wait": {"type": "string", "maxLenght": 9}})));
        let output = t.run(binary("fleetwright")?, &["check", "-f-"], &crd.to_string()).await?;
        output.expect(1, &["in a dry run", "maxLenght"]);
    }
    assert_eq!(spec().await?, before);
    assert_eq!(t.kubectl(&["get", "crd", &stalls.name(), "--ignore-not-found"]).await?, "");
    Ok(())
}

/// The reader's own tests hold it to the same table.
async fn kubectl_reads_the_table_of_values_as_it_says(t: &TestContext) -> Result<()> {
    let table = include_str!("../../../../crates/manifests/tests/values.txt");
    let (texts, values): (Vec<_>, Vec<_>) =
        table.lines().filter_map(|it| it.split_once(" | ")).unzip();
    let manifest =
        format!("apiVersion: a/v1\nkind: A\nmetadata: {{name: a}}\nv:\n- {}", texts.join("\n- "));
    let output =
        t.run(t.kubectl_path(), &["label", "--local", "-f-", "a=b", "-o=json"], &manifest).await?;
    let read: Value = serde_json::from_str(&output.stdout).context(output.stderr)?;
    assert_eq!(read["v"], format!("[{}]", values.join(",")).parse::<Value>()?);
    Ok(())
}

async fn a_version_that_goes_strands_its_children(t: &TestContext) -> Result<()> {
    let shops = Subject { t, kind: "Shop" };
    let crd = shops.crd(fields(json!({})));
    shops.install(&crd, "old").await?;
    let owner = shops.create(&shops.object("main", json!({})), false).await??;
    let reference = json!({"apiVersion": owner["apiVersion"], "kind": "Shop", "name": "main",
        "uid": owner["metadata"]["uid"]});
    t.create(json!({"apiVersion": "v1", "kind": "ConfigMap",
        "metadata": {"name": "child", "ownerReferences": [reference]}}))
        .await?;

    let new = crd.to_string().replace(r#""name":"v1""#, r#""name":"v2""#);
    let (code, mut findings) =
        check(t, &format!("-n {} --fail-on loss", t.namespace), &new).await?;
    // Other tests' CRDs come and go while the resources are listed.
    findings.retain(|finding| finding != "unknown");
    let stranded = "owner-version-gone metadata.ownerReferences[0] child";
    assert_eq!(findings, ["stored-version-removed", "version-removed", stranded]);
    assert_eq!(code, 1);
    let refused = t.run(t.kubectl_path(), &["apply", "--server-side", "-f-"], &new).await?;
    ensure!(refused.stderr.contains("storedVersions"), "{refused:?}");
    Ok(())
}

async fn a_default_is_relied_on_where_the_server_then_changes_the_value(
    t: &TestContext,
) -> Result<()> {
    let shops = Subject { t, kind: "Shop" };
    let crd =
        |default: Value| shops.crd(fields(json!({"mode": {"type": "string", "default": default}})));
    shops.install(&crd(Value::Null), "first").await?;
    for (name, fields) in [("resting", json!({})), ("stored", json!({"mode": "a"}))] {
        shops.create(&shops.object(name, fields), false).await??;
    }
    shops.install(&crd(json!("a")), "old").await?;
    let (_, findings) = check(t, "", &crd(json!("b")).to_string()).await?;
    assert_eq!(findings, ["default-changed mode", "default-relied-on mode resting"]);

    shops.install(&crd(json!("b")), "new").await?;
    for (name, mode) in [("resting", "b"), ("stored", "a")] {
        assert_eq!(shops.api().get(name).await?.data["mode"], mode);
    }
    Ok(())
}

async fn helm_deletes_the_crd_that_check_warns_of(t: &TestContext) -> Result<()> {
    let helm = Helm::with_kubeconfig(t.kubeconfig(), Program::Helm, &t.namespace).await?;
    let chart = t.folder().join(format!("{}-chart", t.namespace));
    let [stays, leaves, moves, kept] =
        ["Stay", "Leave", "Move", "Keep"].map(|kind| Subject { t, kind });
    let file = |folder: &str, it: &Subject| chart.join(folder).join(format!("{}.yaml", it.kind));
    for folder in ["templates", "crds"] {
        std::fs::create_dir_all(chart.join(folder))?;
    }
    std::fs::write(chart.join("Chart.yaml"), "{apiVersion: v2, name: town, version: 1.0.0}")?;
    let (all, path) = ([&stays, &leaves, &moves, &kept], chart.display().to_string());
    for subject in all {
        std::fs::write(
            file("templates", subject),
            serde_saphyr::to_string(&subject.crd(json!({})))?,
        )?;
    }
    helm.run(&["install", "town", &path]).await?;
    for subject in all {
        let object = subject.object(&subject.plural(), json!({}));
        t.eventually("the CRD to be served", async || Ok(subject.create(&object, false).await??))
            .await?;
    }
    t.kubectl(&["annotate", "crd", &kept.name(), "helm.sh/resource-policy=keep"]).await?;
    std::fs::remove_file(file("templates", &leaves))?;
    std::fs::remove_file(file("templates", &kept))?;
    std::fs::rename(file("templates", &moves), file("crds", &moves))?;

    let rendered = helm.run(&["template", "town", &path, "--include-crds"]).await?;
    let (code, findings) = check(t, "--fail-on loss", &rendered).await?;
    assert_eq!(
        findings,
        ["crd-removed", "crd-removed", "object-deleted moves", "object-deleted leaves"]
    );
    assert_eq!(code, 1);

    helm.run(&["upgrade", "town", &path]).await?;
    t.kubectl(&["wait", "--for=delete", "--timeout=2m", "crd", &leaves.name(), &moves.name()])
        .await?;
    kept.api().get("keeps").await?;
    Ok(())
}
