//! Causing each fault, and waiting until the fleet is Ready again.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use fleetwright_cluster::RealCluster;
use k8s_openapi::api::core::v1::Pod;
use serde_json::{Value, json};

use super::plan::{Fault, Outage, Step};
use crate::PodExt;
use crate::drills::Site;
use crate::drills::service::REPLACEMENT_DELAY;

pub(super) struct Saboteur<'a> {
    pub(super) cluster: &'a RealCluster,
    pub(super) site: &'a Site,
    /// The Fleet's spec as it should be.
    pub(super) spec: Value,
}

impl Saboteur<'_> {
    /// Returns once the nodes are whole and the fleet has been Ready again.
    pub(super) async fn inflict(&self, step: Step) -> Result<()> {
        let pod = self.site.api::<Pod>().get(step.member).await?;
        match step.fault {
            Fault::Brief(outage) => self.brief(outage, step.member, &pod).await?,
            Fault::Lasting(Outage::KubeletKill) => self.outlive_kubelet(step, &pod).await?,
            Fault::Lasting(outage) => self.lasting(outage, step.member, pod.node()).await?,
            Fault::LostVolume => self.lose_volume(step.member).await?,
            Fault::BadRollout => self.bad_rollout().await?,
            Fault::OperatorKilledInRollout => self.kill_operator(step, self.site.restart()).await?,
            Fault::OperatorKilledInReplacement => {
                self.kill_operator(step, self.lose_volume(step.member)).await?
            }
        }
        self.site.ready().await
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
        self.begin(Outage::KubeletKill, pod.node()).await?;
        let is_held = async || {
            let status = self.site.status().await?;
            ensure!(status.member(step.member)["reason"] == "StillRunning", "it {status}");
            Ok(())
        };
        self.site.eventually("the operator to hear the old process", is_held).await?;
        // The length of the fault: long enough for a wrong replacement to come due.
        tokio::time::sleep(REPLACEMENT_DELAY).await;
        let now = self.site.api::<Pod>().get(step.member).await?;
        ensure!(now.metadata.uid == pod.metadata.uid, "{} was started twice", step.member);
        match step.last_write.is_multiple_of(2) {
            true => self.lasting(Outage::PowerOff, step.member, pod.node()).await,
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
        template["spec"]["containers"][0]["args"] = json!(["--config=/no/such/file"]);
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
        tokio::time::sleep(REPLACEMENT_DELAY + Duration::from_secs(2)).await;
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
