//! Causing each fault, and waiting until the fleet is Ready again.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use fleetwright_cluster::RealCluster;
use k8s_openapi::api::core::v1::{PersistentVolumeClaim, Pod};
use kube::ResourceExt;
use serde_json::{Value, json};

use super::plan::{Fault, MEMBERS, Outage, Step, Victim};
use crate::drills::Site;
use crate::drills::leader::Endpoints;
use crate::drills::ledger::Ledger;
use crate::drills::service::{Member, settled};
use crate::{PodExt, binary, user};

pub(super) struct Saboteur<'a> {
    pub(super) cluster: &'a RealCluster,
    pub(super) site: &'a Site,
    pub(super) ledger: &'a Ledger,
    /// Absent for a service without hooks.
    pub(super) endpoints: Option<&'a Endpoints>,
    /// The Fleet's spec as it should be.
    pub(super) spec: &'a Value,
    /// As that spec sets it.
    pub(super) replacement_delay: Duration,
}

impl Saboteur<'_> {
    /// The Pod name of the victim at this moment.
    pub(super) async fn find(&self, victim: Victim) -> Result<String> {
        let member = |ordinal| self.ledger.service().member(ordinal);
        Ok(match victim {
            Victim::Ordinal(ordinal) => member(ordinal),
            Victim::Leader => self.leader().await?,
            Victim::Follower => member(usize::from(self.leader().await? == member(0))),
        })
    }

    async fn leader(&self) -> Result<String> {
        self.endpoints.context("the service has no hooks, so no leader")?.leader(self.site).await
    }

    /// Returns once the nodes are whole and the fleet has been Ready again.
    pub(super) async fn inflict(&self, step: Step, member: &str) -> Result<()> {
        let pod = self.site.api::<Pod>().get(member).await?;
        match step.fault {
            Fault::Brief(outage) => self.brief(outage, member, &pod).await?,
            Fault::Lasting(Outage::KubeletKill) => self.outlive_kubelet(step, &pod).await?,
            Fault::Lasting(outage) => self.lasting(outage, member, pod.node()).await?,
            Fault::LostVolume => self.lose_volume(member).await?,
            Fault::BadRollout => self.bad_rollout().await?,
            Fault::OperatorKilledInRollout => self.kill_operator(step, self.site.restart()).await?,
            Fault::OperatorKilledInReplacement => {
                self.kill_operator(step, self.lose_volume(member)).await?
            }
            Fault::Rollout => self.roll().await?,
            Fault::Switchover => self.switch_over().await?,
            Fault::Scale(members) => self.scale(members).await?,
            Fault::DeletedClaim => self.delete_claim(member).await?,
            Fault::PowerOffInReplacement => self.power_off_in_replacement(member).await?,
        }
        self.site.ready().await
    }

    async fn roll(&self) -> Result<()> {
        self.site.restart().await?;
        settled(self.site, self.ledger).await?;
        let mut restarted = self.site.history().restarted();
        restarted.sort();
        ensure!(restarted == self.site.members().await?, "the rollout restarted {restarted:?}");
        Ok(())
    }

    async fn switch_over(&self) -> Result<()> {
        let before = self.leader().await?;
        self.ask_for_switchover(None).await?;
        let has_moved = async || {
            ensure!(self.leader().await? != before, "{before} still leads");
            Ok(())
        };
        self.site.eventually("the leader to move", has_moved).await?;
        let stopped = self.site.history().stopped();
        ensure!(stopped.is_empty(), "the switchover stopped {stopped:?}");
        Ok(())
    }

    /// The command refuses while the follower is behind, as one is now and then on a busy machine.
    async fn ask_for_switchover(&self, to: Option<&str>) -> Result<()> {
        let ask = async || {
            let mut command = self.cluster.control_plane().command(binary("fleetwright")?);
            command.args(["switchover", self.ledger.service().name()]).args(to);
            command.args(["-n", self.site.namespace()]);
            let output = user::finish(command, "").await?;
            ensure!(!output.stderr.contains("that has caught up"), "{}", output.stderr.trim());
            Ok(output)
        };
        let output = self.site.eventually("a follower to catch up", ask).await?;
        ensure!(output.code == 0, "fleetwright switchover: {}", output.stderr.trim());
        Ok(())
    }

    async fn scale(&self, members: usize) -> Result<()> {
        self.resize(MEMBERS, members).await?;
        match self.ledger.service().fewest_members() {
            fewest if members < fewest => self.held_at(fewest).await?,
            _ => drop(settled(self.site, self.ledger).await?),
        }
        self.resize(members, MEMBERS).await
    }

    /// Waits until `leave` refuses to go below so many members, which go on taking writes.
    async fn held_at(&self, fewest: usize) -> Result<()> {
        let hook = format!("leave hook of {}", self.ledger.service().member(fewest - 1));
        let is_refused = async || {
            let status = self.site.status().await?;
            let has_failed = status.reason_of("Stalled") == "HookFailed";
            ensure!(has_failed && status.message_of("Stalled").contains(&hook), "it {status}");
            Ok(self.ledger.acknowledged())
        };
        let before = self.site.eventually("the scale-in to be refused", is_refused).await?;
        let is_whole = async || {
            let members: Vec<_> = self.site.pods().await?.iter().map(Member::of).collect();
            ensure!(members.len() == fewest, "the members are {members:?}");
            self.ledger.check_whole(before, &members).await
        };
        self.site.eventually("the members that stay to take writes", is_whole).await
    }

    /// The first member to go is made the leader, which is the harder case.
    async fn resize(&self, from: usize, to: usize) -> Result<()> {
        let top = self.ledger.service().member(from - 1);
        if to < from && self.leader().await? != top {
            // Only the scale-in is judged here, so a switchover that fails is asked for again.
            let ask = async || self.ask_for_switchover(Some(&top)).await;
            self.site.eventually("the highest member to lead", ask).await?;
        }
        self.site.patch(json!({"replicas": to})).await
    }

    async fn delete_claim(&self, member: &str) -> Result<()> {
        let (disk, now) = (self.site.claim_of(member).await?, Default::default());
        self.site.api::<PersistentVolumeClaim>().delete(&disk.name_any(), &now).await?;
        self.site.api::<Pod>().delete(member, &now).await?;
        self.site.replaced(member, &disk).await
    }

    /// The member has its new claim by then, and has yet to start on it.
    async fn power_off_in_replacement(&self, member: &str) -> Result<()> {
        self.lose_volume(member).await?;
        let leader = self.leader().await?;
        self.brief(Outage::PowerOff, &leader, &self.site.api::<Pod>().get(&leader).await?).await
    }

    async fn begin(&self, outage: Outage, node: &str) -> Result<()> {
        match outage {
            Outage::PowerOff => self.cluster.power_off(node).await,
            Outage::CutLink => self.cluster.cut(node).await,
            Outage::KubeletKill => self.cluster.kill_kubelet(node).await,
            Outage::Drain => self.cluster.drain(node).await,
        }
    }

    async fn end(&self, node: &str) -> Result<()> {
        self.cluster.restore(node).await?;
        self.cluster.wait_until_ready().await
    }

    async fn brief(&self, outage: Outage, member: &str, before: &Pod) -> Result<()> {
        self.begin(outage, before.node()).await?;
        let is_down = async || {
            let pod = self.site.api::<Pod>().get_opt(member).await?;
            ensure!(!pod.is_some_and(|pod| pod.is_available()), "it is Ready");
            Ok(())
        };
        self.site.eventually(&format!("{member} to be down"), is_down).await?;
        self.end(before.node()).await
    }

    async fn lasting(&self, outage: Outage, member: &str, node: &str) -> Result<()> {
        let disk = self.site.claim_of(member).await?;
        self.begin(outage, node).await?;
        self.site.replaced(member, &disk).await?;
        self.site.ready().await?;
        self.end(node).await
    }

    /// The old process goes on, so no second one may start. Then a person does one of the two things
    /// that the status asks for.
    async fn outlive_kubelet(&self, step: Step, pod: &Pod) -> Result<()> {
        let member = &pod.name_any();
        self.begin(Outage::KubeletKill, pod.node()).await?;
        let is_held = async || {
            let status = self.site.status().await?;
            ensure!(status.member(member)["reason"] == "StillRunning", "it {status}");
            Ok(())
        };
        self.site.eventually("the operator to hear the old process", is_held).await?;
        // The length of the fault: long enough for a wrong replacement to come due.
        tokio::time::sleep(self.replacement_delay).await;
        let now = self.site.api::<Pod>().get(member).await?;
        ensure!(now.metadata.uid == pod.metadata.uid, "{member} was started twice");
        match step.last_write.is_multiple_of(2) {
            true => self.lasting(Outage::PowerOff, member, pod.node()).await,
            false => self.end(pod.node()).await,
        }
    }

    /// A member that runs on a `Lost` claim is left running, so its Pod is taken away too.
    async fn lose_volume(&self, member: &str) -> Result<()> {
        let disk = self.site.claim_of(member).await?;
        let volume = disk.spec.as_ref().and_then(|spec| spec.volume_name.as_deref());
        self.cluster.lose_volume(volume.context("the claim has no volume")?).await?;
        self.site.api::<Pod>().delete(member, &Default::default()).await?;
        self.site.replaced(member, &disk).await
    }

    async fn bad_rollout(&self) -> Result<()> {
        let mut template = self.spec["template"].clone();
        template["spec"]["containers"][0]["command"] = json!(["sh", "-c", "exit 1"]);
        self.site.patch(json!({"template": template})).await?;
        let has_failed = async || {
            let status = self.site.status().await?;
            ensure!(
                status.is("Stalled") && status.reason_of("Stalled") == "RolloutFailed",
                "it {status}"
            );
            Ok(())
        };
        self.site.eventually("the rollout to fail", has_failed).await?;
        // The length of the fault: long enough for a wrong replacement to come due.
        tokio::time::sleep(self.replacement_delay + Duration::from_secs(2)).await;
        self.site.patch(json!({"template": self.spec["template"]})).await
    }

    async fn kill_operator(
        &self,
        step: Step,
        during: impl Future<Output = Result<()>>,
    ) -> Result<()> {
        let (operator, proxy) = self.site.process()?;
        let last_write = proxy.cut_off_after_write(step.last_write);
        let kill = async {
            last_write.caught(1).await?;
            let is_stored = async || {
                ensure!(proxy.writes().iter().all(|write| write.code.is_some()), "it is under way");
                Ok(())
            };
            self.site.eventually("the operator's last write", is_stored).await?;
            operator.kill();
            proxy.reconnect();
            operator.start().await
        };
        tokio::try_join!(during, kill).map(drop)
    }
}
