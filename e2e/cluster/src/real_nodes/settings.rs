//! The configuration files of the programs on and around a node.

use std::path::Path;

use rustix::process::{Resource, getrlimit};
use serde_json::{Value, json};

use super::wiring::{HUB, PODS, Port};
use crate::ControlPlaneOptions;

/// Busybox, asleep. Every node has it.
pub const PAUSE_IMAGE: &str = "fleetwright.invalid/pause:1";
pub(super) const CONTAINERD_SOCKET: &str = "/run/containerd/containerd.sock";

/// A node renews its lease every 2 s and counts as dead after 12 s of silence, so that a busy
/// machine can miss five renewals. Its Pods are evicted 3 s later.
const LEASE_SECONDS: u32 = 8;
const GRACE: &str = "--node-monitor-grace-period=12s";
const TOLERATIONS: [&str; 2] =
    ["--default-not-ready-toleration-seconds=3", "--default-unreachable-toleration-seconds=3"];

pub(super) fn notice_dead_nodes_soon(mut options: ControlPlaneOptions) -> ControlPlaneOptions {
    let monitoring = [GRACE, "--node-monitor-period=1s", "--node-eviction-rate=10"];
    options.api_server_flags.splice(..0, TOLERATIONS.map(String::from));
    options.controller_manager_flags.splice(..0, monitoring.map(String::from));
    options
}

/// The cluster's names, and no others.
pub(super) fn coredns(kubeconfig: &Path) -> String {
    let cluster = format!("kubernetes {{\n kubeconfig {kubeconfig:?} local\n ttl 1\n}}");
    format!(
        "cluster.local {{\n errors\n {cluster}\n}}\n. {{\n template ANY ANY {{\n rcode NXDOMAIN\n}}\n}}\n"
    )
}

pub(super) fn containerd(plugins: &Path, networks: &Path) -> String {
    let unused = [
        "internal.v1.opt",
        "snapshotter.v1.aufs",
        "snapshotter.v1.btrfs",
        "snapshotter.v1.devmapper",
        "snapshotter.v1.zfs",
    ];
    let unused = json!(unused.map(|plugin| format!("io.containerd.{plugin}")));
    format!(
        r#"version = 2
disabled_plugins = {unused}
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "{PAUSE_IMAGE}"
restrict_oom_score_adj = true # root in a sandbox may lack CAP_SYS_RESOURCE
disable_apparmor = true
cni = {{bin_dir = {plugins:?}, conf_dir = {networks:?}}}
"#
    )
}

pub(super) fn pod_network(port: Port) -> Value {
    json!({"cniVersion": "1.0.0", "name": "pods", "plugins": [{
        "type": "bridge",
        "bridge": "cni0",
        "isDefaultGateway": true,
        "hairpinMode": true,
        // Under /run, the record of addresses in use is lost with the Pods that used them.
        "ipam": {"type": "host-local", "subnet": port.pods(), "dataDir": "/run/cni-addresses"},
    }]})
}

pub(super) fn kubelet(authority: &Path) -> Value {
    json!({
        "apiVersion": "kubelet.config.k8s.io/v1beta1",
        "kind": "KubeletConfiguration",
        "authentication": {"x509": {"clientCAFile": authority}},
        "containerRuntimeEndpoint": format!("unix://{CONTAINERD_SOCKET}"),
        "cgroupDriver": "cgroupfs",
        "failCgroupV1": false,
        "failSwapOn": false,
        "oomScoreAdj": 0,
        "maxOpenFiles": getrlimit(Resource::Nofile).maximum,
        "makeIPTablesUtilChains": false,
        "volumePluginDir": "/var/lib/kubelet/flex",
        "clusterDNS": [HUB],
        "clusterDomain": "cluster.local",
        "resolvConf": "",
        // A collected image could not be pulled again.
        "imageGCHighThresholdPercent": 100,
        "evictionHard": {"memory.available": "100Mi"},
        "nodeLeaseDurationSeconds": LEASE_SECONDS,
        "nodeStatusUpdateFrequency": "2s",
    })
}

pub(super) fn kube_proxy(node: &str, kubeconfig: &Path) -> Value {
    json!({
        "apiVersion": "kubeproxy.config.k8s.io/v1alpha1",
        "kind": "KubeProxyConfiguration",
        "hostnameOverride": node,
        "clientConnection": {"kubeconfig": kubeconfig},
        "mode": "nftables",
        "clusterCIDR": PODS,
        "oomScoreAdj": 0,
        // Zeros leave the whole machine's limits alone.
        "conntrack": {"maxPerCore": 0, "tcpEstablishedTimeout": "0s", "tcpCloseWaitTimeout": "0s"},
    })
}
