//! Giving volumes their own policy back, and what `audit` says until then.

use fleetwright_api_types::volume::reclaim_policy;
use fleetwright_e2e::{binary, prelude::*};
use kube::api::{Patch, PatchParams};

use super::{api, edit, kept_volumes, listed, recover, run, slip};

pub(super) fn tests() -> Tests {
    tests![only_what_was_confirmed_is_released, a_claim_that_has_just_gone_holds_nothing_up]
}

async fn only_what_was_confirmed_is_released(t: &TestContext) -> Result<()> {
    let queue = t.persistent("queue").running().await?;
    let old = kept_volumes(t, &queue).await?;
    slip(t, &queue, 0, &["data"]).await?;
    slip(t, &queue, 1, &["data"]).await?;
    listed(t, &old[..2]).await?;
    let audit = t.run(binary("fleetwright")?, &["audit", "-n", &t.namespace], "").await?;
    audit.expect(0, &["Nothing is wrong", "Kept volumes", &old[0], &old[1]]);
    t.operator.kill();
    let policy = async |name| anyhow::Ok(reclaim_policy(&api(t).get(name).await?).to_owned());

    run(t, "release --all").await?.expect(1, &["its data is destroyed now", "not confirmed"]);
    run(t, "release absent --yes").await?.expect(2, &["there is no volume absent"]);
    run(t, &format!("release {} --yes", old[2])).await?.expect(1, &["is in use", "--in-use"]);

    // One is taken for reading between the question and the answer's first write.
    let (proxy, kubeconfig) = t.detour().await?;
    let first_write = proxy.hold(Call::is_write);
    let line =
        format!("release --all --yes --request-timeout=240s --kubeconfig {}", kubeconfig.display());
    let read = async {
        first_write.arrived().await?;
        recover(t, &format!("{} --as mine", old[1])).await?.expect(0, &[]);
        first_write.release();
        Ok(())
    };
    tokio::try_join!(run(t, &line), read)?.0.expect(1, &["changed meanwhile"]);
    t.eventually("the released volume to go", async || {
        ensure!(api(t).get_opt(&old[0]).await?.is_none(), "it is still there");
        Ok(())
    })
    .await?;
    assert_eq!([policy(&old[1]).await?, policy(&old[2]).await?], ["Retain"; 2]);

    run(t, "release --all --in-use --yes").await?.expect(0, &["will go with its claim"]);
    assert_eq!([policy(&old[1]).await?, policy(&old[2]).await?], ["Retain", "Delete"]);
    Ok(())
}

/// An admission policy keeps Kubernetes from marking the volume `Released`, until the command has
/// looked for the claim.
async fn a_claim_that_has_just_gone_holds_nothing_up(t: &TestContext) -> Result<()> {
    let queue = t.persistent("queue").with(json!({"replicas": 1})).running().await?;
    let old = kept_volumes(t, &queue).await?.remove(0);
    slip(t, &queue, 0, &["data"]).await?;
    let (api_version, name) = ("admissionregistration.k8s.io/v1", json!({"name": t.namespace}));
    let statuses = json!({"apiGroups": [""], "apiVersions": ["v1"], "operations": ["UPDATE"],
        "resources": ["persistentvolumes/status"], "resourceNames": [old]});
    t.create(
        json!({"apiVersion": api_version, "kind": "ValidatingAdmissionPolicy", "metadata": name,
        "spec": {"matchConstraints": {"resourceRules": [statuses]},
            "validations": [{"expression": "!('frozen' in object.metadata.labels)"}]}}),
    )
    .await?;
    t.create(json!({"apiVersion": api_version, "kind": "ValidatingAdmissionPolicyBinding",
        "metadata": name, "spec": {"policyName": t.namespace, "validationActions": ["Deny"]}}))
        .await?;
    let freeze =
        async |value| edit(t, &old, json!({"metadata": {"labels": {"frozen": value}}})).await;
    let (proxy, kubeconfig) = t.detour().await?;
    recover(t, &format!("{old} --as first")).await?.expect(0, &[]);

    for (claim, line) in [("first", "recover --as second"), ("second", "release")] {
        freeze(Some("yes")).await?;
        let (dry_run, touch) = (PatchParams::default().dry_run(), Patch::Merge(json!({})));
        let refusal = async || api(t).patch_status(&old, &dry_run, &touch).await.err();
        t.eventually("the policy", async || refusal().await.context("not yet")).await?;
        t.delete::<PersistentVolumeClaim>(claim).await?;
        t.gone::<PersistentVolumeClaim>(claim).await?;
        let look = proxy.hold(move |call| call.name == claim && call.verb == Verb::Get);
        let thaw = async {
            look.arrived().await?;
            freeze(None).await.map(|()| look.release())
        };
        let line = format!("{line} {old} --yes --kubeconfig {}", kubeconfig.display());
        let command = async { run(t, &line).await.map(|output| output.expect(0, &[])) };
        tokio::try_join!(command, thaw)?;
    }
    Ok(())
}
