//! A service whose list of members, leader and positions are files, and the hooks that it takes.

use std::fs;
use std::path::PathBuf;

use fleetwright_api_types::keys::{FLEET_LABEL, ROLE_LABEL};
use fleetwright_e2e::prelude::*;
use fleetwright_e2e::{Manifest, Status};

/// A member is on the list while a file has its name. That file holds its role, unless it leads.
const STATUS: &str = r#"
read -r role <"$FLEET_MEMBER"
read -r leader <leader
[ "$leader" != "$FLEET_MEMBER" ] || role=leader
[ -e "lagging-$FLEET_MEMBER" ] && position=58 || position=100
echo "role=$role position=$position""#;

/// A file is replaced whole, since `status` may read it at any time.
const PRELUDE: &str = r#"
put() { echo "$2" >"$1.new"; mv "$1.new" "$1"; }
ran() { echo "$1 $FLEET_MEMBER $FLEET_REASON" >>ran; }"#;

pub(super) struct Db<'t> {
    t: &'t TestContext,
    pub(super) fleet: Fleet<'t>,
    folder: PathBuf,
}

impl<'t> Db<'t> {
    /// A fleet `db` of three, led by its top member.
    pub(super) async fn running(t: &'t TestContext, manifest: Manifest<'t>) -> Result<Self> {
        let db = Self { t, fleet: t.fleet("db"), folder: t.folder().join(&t.namespace) };
        fs::create_dir(&db.folder)?;
        (0..3).try_for_each(|ordinal| db.put(&db.fleet.member(ordinal), "follower"))?;
        db.elect(2)?;
        let hooks = json!({
            "env": [{"name": "FOLDER", "value": db.folder}],
            "prelude": format!("cd \"$FOLDER\"{PRELUDE}"),
            "status": STATUS,
            "switchover": r#"ran switchover; put leader "$FLEET_MEMBER""#,
            "join": r#"ran join; [ -e "$FLEET_MEMBER" ] || put "$FLEET_MEMBER" joining"#,
            "promote": r#"ran promote; put "$FLEET_MEMBER" follower"#,
            "leave": r#"ran leave; rm -f "$FLEET_MEMBER""#,
        });
        let services = json!([{"name": "rw", "role": "leader"}]);
        let spec = json!({"hooks": hooks, "peers": {"format": "{member}"}, "services": services});
        manifest.with(spec).running().await?;
        Ok(db)
    }

    pub(super) fn put(&self, file: &str, text: &str) -> Result<()> {
        let new = self.folder.join("new");
        fs::write(&new, format!("{text}\n"))?;
        Ok(fs::rename(new, self.folder.join(file))?)
    }

    pub(super) fn elect(&self, ordinal: usize) -> Result<()> {
        self.put("leader", &self.fleet.member(ordinal))
    }

    pub(super) fn set_lagging(&self, ordinal: usize, lags: bool) -> Result<()> {
        let file = self.folder.join(format!("lagging-{}", self.fleet.member(ordinal)));
        Ok(if lags { fs::write(file, "") } else { fs::remove_file(file) }?)
    }

    /// The hooks that have run since the last call, each as `HOOK MEMBER REASON`. A repeat is left out.
    pub(super) fn take_hooks(&self) -> Result<Vec<String>> {
        let text = fs::read_to_string(self.folder.join("ran")).unwrap_or_default();
        fs::write(self.folder.join("ran"), "")?;
        let mut hooks: Vec<_> = text.lines().map(String::from).collect();
        hooks.dedup();
        Ok(hooks)
    }

    /// The ordinals that have a vote. Fails if a member is on the list without one.
    pub(super) fn voters(&self) -> Result<Vec<usize>> {
        let role = |n| Some((n, fs::read_to_string(self.folder.join(self.fleet.member(n))).ok()?));
        let listed: Vec<_> = (0..9).filter_map(role).collect();
        ensure!(listed.iter().all(|(_, role)| role == "follower\n"), "the list is {listed:?}");
        Ok(listed.into_iter().map(|(ordinal, _)| ordinal).collect())
    }

    /// Waits until the fleet is Ready, and this member is its leader.
    pub(super) async fn led_by(&self, ordinal: usize) -> Result<Status> {
        let name = self.fleet.member(ordinal);
        let leads = |it: &Status| it.is("Ready") && it.member(&name)["role"] == "leader";
        self.fleet.until(&format!("to be led by {name}"), leads).await
    }

    /// Waits until `db-rw` has the selector that it rests at.
    pub(super) async fn service_selects_by_role(&self) -> Result<()> {
        let selects = async || {
            let selector = &self.t.json::<Service>("db-rw").await?["spec"]["selector"];
            ensure!(*selector == json!({FLEET_LABEL: "db", ROLE_LABEL: "leader"}), "{selector}");
            Ok(())
        };
        self.t.eventually("the Service to select by role", selects).await
    }

    pub(super) async fn set_hook(&self, hook: &str, script: Value) -> Result<Value> {
        let old = self.fleet.get().await?.data["spec"]["hooks"][hook].take();
        self.fleet.patch(json!({"hooks": {hook: script}})).await.map(|()| old)
    }
}

pub(super) fn is_leader(pod: &Pod) -> bool {
    pod.labels().get(ROLE_LABEL).is_some_and(|role| role == "leader")
}
