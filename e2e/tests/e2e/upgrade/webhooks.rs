//! `upgrade` beside real admission and conversion webhooks.

use fleetwright_e2e::{Webhook, prelude::*};
use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use kube::{
    Api,
    api::{Patch, PatchParams},
};

use super::{
    books::{Books, owners_of},
    disturbed::{detour, killed_at},
};

pub(super) fn tests() -> Tests {
    tests![
        a_webhook_that_does_not_know_the_new_shape_rolls_it_back,
        a_run_cut_off_at_the_end_of_its_rollback_needs_no_new_backup,
        what_a_webhook_does_to_any_write_is_found_before_the_first,
        a_webhook_that_stamps_each_write_is_no_obstacle,
        an_injected_ca_bundle_stays_while_its_injector_runs,
    ]
}

type Admit = fn(&Value, &mut Value) -> Result<(), String>;

const RESOURCES: &[&str] = &["clusters", "clusters/status"];

fn strip(object: &mut Value, parent: &str, field: &str) -> Result<(), String> {
    object.get_mut(parent).and_then(Value::as_object_mut).map(|it| it.remove(field));
    Ok(())
}

async fn a_webhook_that_does_not_know_the_new_shape_rolls_it_back(t: &TestContext) -> Result<()> {
    let books = Books::installed(t, "a").await?;
    let before = books.contents("v1alpha1").await?;
    let cases: [(Admit, &str); 4] = [
        (
            |_, object| strip(object, "spec", "superuser"),
            "admission removes or changes spec.superuser",
        ),
        (
            |_, object| {
                object["spec"]["admin"] = json!(object["spec"]["admin"] == true);
                Ok(())
            },
            "admission sets fields of the other shape, such as spec.admin",
        ),
        (
            |_, object| {
                object["spec"].get("superuser").map_or(Ok(()), |_| Err("unknown field".into()))
            },
            "denied the request: unknown field",
        ),
        // Only the write itself shows this one.
        (
            |request, object| match request["dryRun"] == true {
                true => Ok(()),
                false => strip(object, "spec", "superuser"),
            },
            "admission removes or changes spec.superuser",
        ),
    ];
    for (admit, words) in cases {
        assert!(!t.kubectl(&["get", "secrets"]).await?.contains("main"), "a dry run came too late");
        let _webhook = t.webhook(&books.group, RESOURCES, admit).await?;

        books.upgrade(&[]).await?.expect(1, &[words, "was rolled back"]);

        books.check_crd_is("old-crd.yaml").await?;
        assert_eq!(books.contents("v1alpha1").await?, before, "{words}");
    }
    books.upgrade(&[]).await?.expect(0, &[]);
    books.check_upgraded().await
}

async fn a_run_cut_off_at_the_end_of_its_rollback_needs_no_new_backup(
    t: &TestContext,
) -> Result<()> {
    let books = Books::installed(t, "a").await?;
    let webhook =
        t.webhook(&books.group, RESOURCES, |_, it| strip(it, "spec", "superuser")).await?;
    let (proxy, through) = detour(t).await?;
    books.upgrade(&[&through]).await?.expect(1, &["was rolled back"]);
    let last = proxy.writes().len();
    assert!(killed_at(t, last, async |through| books.upgrade(&[through]).await).await?);
    books.check_crd_is("old-crd.yaml").await?;
    let backup = books.folder.join("backup");
    assert!(backup.join(format!("clusters.{}", books.group)).exists(), "it was moved aside");
    drop(webhook);

    books.upgrade(&[]).await?.expect(0, &[]);

    books.check_upgraded().await?;
    assert_eq!(std::fs::read_dir(backup)?.count(), 3, "each attempt keeps its own backup");
    Ok(())
}

async fn what_a_webhook_does_to_any_write_is_found_before_the_first(t: &TestContext) -> Result<()> {
    let books = Books::installed(t, "a").await?;
    let (proxy, through) = detour(t).await?;
    let cases: [(Admit, &str); 3] = [
        (|_, object| Err(format!("{} is frozen", object["spec"])), "main: admission webhook"),
        (|_, object| strip(object, "spec", "backup"), "removes or changes spec.backup"),
        (|_, object| strip(object, "status", "phase"), "removes or changes status.phase"),
    ];
    for (admit, words) in cases {
        let _webhook = t.webhook(&books.group, RESOURCES, admit).await?;

        books.upgrade(&[&through]).await?.expect(1, &[words, "Nothing was changed"]);

        assert!(proxy.writes().is_empty() && !books.folder.join("backup").exists());
    }
    Ok(())
}

async fn a_webhook_that_stamps_each_write_is_no_obstacle(t: &TestContext) -> Result<()> {
    let books = Books::installed(t, "a").await?;
    let stamp: Admit = |request, object| {
        object["metadata"]["annotations"]["example.com/request"] = request["uid"].clone();
        Ok(())
    };
    let _webhook = t.webhook(&books.group, RESOURCES, stamp).await?;

    books.upgrade(&[]).await?.expect(0, &[]);

    books.check_upgraded().await?;
    books.restore(&[]).await?.expect(0, &[]);
    Ok(())
}

async fn an_injected_ca_bundle_stays_while_its_injector_runs(t: &TestContext) -> Result<()> {
    let books = Books::copy(t, "a")?;
    let webhook = Webhook::converting(|_| ()).await?;
    let mut client = webhook.client_config();
    let bundle = client["caBundle"].take();
    let conversion = json!({"strategy": "Webhook", "webhook": {"conversionReviewVersions": ["v1"], "clientConfig": {"url": client["url"]}}});
    let other = "{name: v2, served: true, storage: false, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}";
    books.edit("new-crd.yaml", "name: v1\n", "name: v1alpha1\n")?;
    for file in ["old-crd.yaml", "new-crd.yaml"] {
        books.edit(
            file,
            "  versions:\n",
            &format!("  conversion: {conversion}\n  versions:\n    - {other}\n"),
        )?;
    }
    books.install().await?;
    let crds = Api::<CustomResourceDefinition>::all(t.client.clone());
    // Line breaks after the certificate stand for a rotation.
    let certificate: k8s_openapi::ByteString = serde_json::from_value(bundle)?;
    let rotated = |round| {
        json!(k8s_openapi::ByteString([certificate.0.clone(), vec![b'\n'; round]].concat()))
    };
    let inject = async |round| {
        let patch = json!({"spec": {"conversion": {"webhook": {"clientConfig": {"caBundle": rotated(round)}}}}});
        let params = PatchParams { field_manager: Some("injector".into()), ..Default::default() };
        crds.patch(&format!("clusters.{}", books.group), &params, &Patch::Merge(patch)).await
    };
    inject(0).await?;
    let (proxy, through) = detour(t).await?;
    let through = [through.as_str()];
    let rounds = std::cell::Cell::new(0);
    let is_write = |call: &Call| call.is_write() && call.resource.starts_with("customresource");
    // Gets in ahead of every other write to the CRD.
    let injector = async {
        let mut held = proxy.hold(is_write);
        for write in 0..40 {
            held.arrived().await?;
            if write % 2 == 0 {
                rounds.set(rounds.get() + 1);
                inject(rounds.get()).await?;
            }
            held = proxy.hold(is_write);
        }
        bail!("the upgrade never got through")
    };

    let output = tokio::select! {
        output = books.upgrade(&through) => output?,
        failure = injector => return failure,
    };

    output.expect(0, &[]);
    assert!(rounds.get() >= 4, "there were too few rotations");
    let check = async |field: &str| {
        let crd = books.crd().await?;
        assert_eq!(
            crd["spec"]["conversion"]["webhook"]["clientConfig"]["caBundle"],
            rotated(rounds.get())
        );
        assert_eq!(
            owners_of(&crd, "/f:spec/f:conversion/f:webhook/f:clientConfig/f:caBundle"),
            ["injector"]
        );
        assert_eq!(books.get("v2", "main").await?["spec"][field], true);
        anyhow::Ok(())
    };
    check("superuser").await?;
    books.upgrade(&[]).await?.expect(0, &["is up to date"]);
    rounds.set(rounds.get() + 1);
    inject(rounds.get()).await?;
    books.restore(&[]).await?.expect(0, &[]);
    check("admin").await
}
