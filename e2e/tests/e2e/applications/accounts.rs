//! Whose rights a chart is installed with.

use fleetwright_e2e::prelude::*;

use super::{
    Platform,
    platform::{definition, message},
};

pub(super) fn tests() -> Tests {
    tests![nothing_is_installed_with_fluxs_rights_unless_the_definition_asks]
}

async fn nothing_is_installed_with_fluxs_rights_unless_the_definition_asks(
    t: &TestContext,
) -> Result<()> {
    let platform = Platform::open(t).await?;
    let (definitions, releases) = (&platform.definitions, &platform.releases);
    let mut spec = definition("Shop", "shop-")?;
    let with_flux = json!({"serviceAccountName": null, "useFluxServiceAccount": true});
    json_patch::merge(&mut spec["release"], &with_flux);
    let shops = platform.define("shop", spec).await?;
    shops.running("old", json!({})).await?;
    let old = releases.get("shop-old").await?;
    assert_eq!(old["spec"].get("serviceAccountName"), None);

    // This leaves the definition and its release as 0.2.0 stored them.
    definitions
        .patch("shop", json!({"spec": {"release": {"useFluxServiceAccount": null}}}))
        .await?;

    let served = definitions.reaches("shop", "Served").await?;
    assert!(message(&served).contains("installed as the account default"), "{served}");
    // Another test's operator may have said that, while this one still has the earlier settings.
    t.operator.start().await?;
    shops.create("new", json!({})).await?;
    let new = shops.reaches("new", "UpgradeFailed").await?;
    assert!(message(&new).contains(&format!("{}:default\" cannot", t.namespace)), "{new}");
    shops.ready("old").await?;
    shops.patch("old", json!({"spec": {"replicas": 3}})).await?;
    shops.reaches("old", "ServiceAccountMissing").await?;
    assert_eq!(releases.get("shop-old").await?, old);
    assert_eq!(platform.installed().await?, ["shop-old"]);

    let commands = commands_from("applications.md", "create serviceaccount")?;
    t.script(t.folder(), &commands.replace("shop", &t.namespace)).await?.expect(0, &[]);
    let user = format!("--as=system:serviceaccount:{}:postgres-installer", t.namespace);
    t.eventually("its rights", async || t.kubectl(&["get", "secrets", &user]).await).await?;
    let named = json!({"serviceAccountName": "postgres-installer"});
    definitions.patch("shop", json!({"spec": {"release": named}})).await?;

    for name in ["old", "new"] {
        shops.ready(name).await?;
    }
    let release = releases.get("shop-old").await?;
    assert_eq!(release["metadata"]["uid"], old["metadata"]["uid"]);
    assert_eq!(release["spec"]["serviceAccountName"], "postgres-installer");
    assert_eq!(platform.rendered("shop-old").await?["replicas"], 3);
    Ok(())
}
