//! Which build of each program is used.

use anyhow::{Context, Result};

/// A program, or a folder of them, that [`Tools`](super::Tools) can fetch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Program {
    /// For the control plane, which must run on any distribution.
    Etcd,
    /// For the example.
    EtcdServer,
    Etcdctl,
    ApiServer,
    ControllerManager,
    Scheduler,
    Kubectl,
    /// Helm 3.
    Helm,
    Helm4,
    Krew,
    ShellCheck,
    Actionlint,
    Prometheus,
    Promtool,
    Kubelet,
    KubeProxy,
    CoreDns,
    Containerd,
    Ctr,
    Runc,
    /// The folder of the network plugins.
    CniPlugins,
    Nft,
    /// The folders of the libraries that `Nft` needs.
    LibNftables,
    LibNftnl,
    LibJansson,
    Busybox,
    Nats,
    /// NATS 2.9, for the stories without hooks.
    OldNats,
    SeaweedFs,
    Restic,
    /// Also the Sentinel. Like `ValkeyCli`, it loads the machine's OpenSSL 3, as curl does.
    ValkeyServer,
    ValkeyCli,
    ValkeyCheckRdb,
    /// The root folder of an image that also has PostgreSQL and curl.
    Patroni,
}

impl Program {
    pub const CONTROL_PLANE: &[Self] =
        &[Self::Etcd, Self::ApiServer, Self::ControllerManager, Self::Scheduler, Self::Kubectl];
    pub(crate) const REAL_NODES: &[Self] = &[
        Self::Containerd,
        Self::Ctr,
        Self::Runc,
        Self::Nft,
        Self::LibNftables,
        Self::LibNftnl,
        Self::LibJansson,
        Self::Busybox,
        Self::Kubelet,
        Self::KubeProxy,
        Self::CoreDns,
        Self::CniPlugins,
    ];

    /// The package that holds it, and its path there.
    pub(super) fn location(
        self,
        kubernetes: &'static Kubernetes,
    ) -> (&'static Package, &'static str) {
        const LIBRARIES: &str = "usr/lib/x86_64-linux-gnu";
        match self {
            Self::Etcd => (&ETCD, "bin/etcd"),
            Self::EtcdServer => (&ETCD_SERVER, "usr/bin/etcd"),
            Self::Etcdctl => (&ETCD_CLIENT, "usr/bin/etcdctl"),
            Self::ApiServer => (&kubernetes.server, "bin/kube-apiserver"),
            Self::ControllerManager => (&kubernetes.server, "bin/kube-controller-manager"),
            Self::Scheduler => (&kubernetes.server, "bin/kube-scheduler"),
            Self::Kubectl => (&kubernetes.client, "bin/kubectl"),
            Self::Helm => (&HELM_3, "bin/helm"),
            Self::Helm4 => (&HELM_4, "bin/helm"),
            Self::Krew => (&KREW, "bin/kubectl-krew"),
            Self::ShellCheck => (&SHELLCHECK, "bin/shellcheck"),
            Self::Actionlint => (&ACTIONLINT, "bin/actionlint"),
            Self::Prometheus => (&PROMETHEUS, "usr/bin/prometheus"),
            Self::Promtool => (&PROMETHEUS, "usr/bin/promtool"),
            Self::Kubelet => (&kubernetes.node, "bin/kubelet"),
            Self::KubeProxy => (&kubernetes.node, "bin/kube-proxy"),
            Self::CoreDns => (&COREDNS, "bin/coredns"),
            Self::Containerd => (&CONTAINERD, "usr/bin/containerd"),
            Self::Ctr => (&CONTAINERD, "usr/bin/ctr"),
            Self::Runc => (&RUNC, "usr/sbin/runc"),
            Self::CniPlugins => (&CNI_PLUGINS, "lib/cni"),
            Self::Nft => (&NFTABLES, "usr/sbin/nft"),
            Self::LibNftables => (&LIBNFTABLES, LIBRARIES),
            Self::LibNftnl => (&LIBNFTNL, LIBRARIES),
            Self::LibJansson => (&LIBJANSSON, LIBRARIES),
            Self::Busybox => (&BUSYBOX, "bin/busybox"),
            Self::Nats => (&NATS, "usr/sbin/nats-server"),
            Self::OldNats => (&OLD_NATS, "usr/sbin/nats-server"),
            Self::SeaweedFs => (&SEAWEEDFS, "bin/weed"),
            Self::Restic => (&RESTIC, "bin/restic"),
            Self::ValkeyServer => (&VALKEY, "bin/valkey-server"),
            Self::ValkeyCli => (&VALKEY, "bin/valkey-cli"),
            Self::ValkeyCheckRdb => (&VALKEY, "bin/valkey-check-rdb"),
            Self::Patroni => (&PATRONI, ""),
        }
    }

    pub(crate) fn name(self) -> &'static str {
        let (_, path) = self.location(&KUBERNETES[0]);
        path.rsplit('/').next().unwrap_or(path)
    }
}

pub(super) struct Package {
    pub(super) name: &'static str,
    pub(super) version: &'static str,
    pub(super) source: Source,
    pub(super) sha256: &'static str,
}

pub(super) enum Source {
    /// With what follows the version in the file's name.
    CondaForge(&'static str),
    Debian,
    /// Still in the making, so any later release may take the place of the pinned one.
    Debian14,
    /// With PostgreSQL and all that the two need, in the builds that Debian now offers.
    DebianPatroni,
}

impl Package {
    /// Its place in the cache. A changed pin gets a new one.
    pub(super) fn folder(&self) -> String {
        format!("{}-{:.12}", self.name, self.sha256)
    }
}

pub(super) struct Kubernetes {
    pub(super) version: &'static str,
    server: Package,
    node: Package,
    client: Package,
}

/// `1.31` stands for its pinned patch release.
pub(super) fn kubernetes(version: Option<&str>) -> Result<&'static Kubernetes> {
    KUBERNETES
        .iter()
        .find(|pinned| {
            version.is_none_or(|it| format!("{}.", pinned.version).starts_with(&format!("{it}.")))
        })
        .with_context(|| {
            let pinned: Vec<_> = KUBERNETES.iter().map(|pinned| pinned.version).collect();
            format!(
                "Kubernetes {} is not pinned; choose from {}",
                version.unwrap_or_default(),
                pinned.join(", ")
            )
        })
}

/// The newest first.
const KUBERNETES: &[Kubernetes] = &[
    Kubernetes {
        version: "1.34.3",
        server: conda(
            "kubernetes-server",
            "1.34.3",
            "h6950dcc_0.conda",
            "631a0431adb3dde7c9599b4dc0f8b8b2c53d2c7bb3b1dc558f66adef0024c907",
        ),
        node: conda(
            "kubernetes-node",
            "1.34.3",
            "h6950dcc_0.conda",
            "d1f62e267993e810823d9feecd9937b0295115d285a703e345630a9df4131c16",
        ),
        client: conda(
            "kubernetes-client",
            "1.34.3",
            "h6950dcc_0.conda",
            "1d64241b9bc5bd6513094543b98e19ce80918b9df392cee6e001aebaafadcc8e",
        ),
    },
    Kubernetes {
        version: "1.31.4",
        server: conda(
            "kubernetes-server",
            "1.31.4",
            "h6d84b8b_0.conda",
            "ff4ff75dcfa1b8642d89129c31eca5b10898364553d1e4a8815766a5e8a636f8",
        ),
        node: conda(
            "kubernetes-node",
            "1.31.4",
            "h6d84b8b_0.conda",
            "9e274292d2ea18eafc4901e1343a4efd36bb8ed441d2cdd24498a3ec4d421006",
        ),
        client: conda(
            "kubernetes-client",
            "1.31.4",
            "h6d84b8b_0.conda",
            "88cc0f8eec6115f9139d5d30ebad3f3e1c67480bb327ace3e45e1853258b5a56",
        ),
    },
];

const ETCD: Package = conda(
    "etcd",
    "3.4.16",
    "ha8f183a_0.tar.bz2",
    "0ecaf7feef2caa0eb0d9f7fb5054c40a54d269167020ec870f8697617361e8a4",
);
const HELM_3: Package = conda(
    "kubernetes-helm",
    "3.19.0",
    "h519d9b9_0.conda",
    "fe3c66055645592d83f85603ad03392cb1df5fa205786f6b3dd5e8548009a899",
);
const HELM_4: Package = conda(
    "kubernetes-helm",
    "4.2.0",
    "h519d9b9_0.conda",
    "3ffe57d53a8e727ac8c896efad0c2cd334bda2aa9d79332a0b63beccbbff693b",
);
const KREW: Package = conda(
    "kubectl-krew",
    "0.5.0",
    "ha8f183a_0.conda",
    "ca15d767c8079871c4beba9a3c424fc93d0ff181ed9531186c5f4cd83c30ff70",
);
const SHELLCHECK: Package = conda(
    "shellcheck",
    "0.11.0",
    "ha770c72_1.conda",
    "09335c4ce927c3c47ffbe4f13c18b21cc0bf7b661dba8f7caba699f9e9f26bf3",
);
const ACTIONLINT: Package = conda(
    "actionlint",
    "1.7.12",
    "h8bc977c_0.conda",
    "1fff5ee0d83045ef90104ca83f52b4c44feb4ab2036fc7903fe9733f50721209",
);
const COREDNS: Package = conda(
    "coredns",
    "1.8.4",
    "ha8f183a_0.tar.bz2",
    "c08a38880c25d4e5ac2be81f308530d3be55a25b7ee6cbeea67552a449273c7e",
);
const CNI_PLUGINS: Package = conda(
    "cni-plugins",
    "1.3.0",
    "ha8f183a_0.conda",
    "0bc7985c802700112d0e6de90bebf300518a7bf68d2767b5654ce7f90bc98245",
);
const SEAWEEDFS: Package = conda(
    "seaweedfs",
    "4.18",
    "hfc2019e_0.conda",
    "9267bfd6eaa3b3c0fd8278f28cca98b8f63c8593b1ab02b309aad26043445288",
);
const RESTIC: Package = conda(
    "restic",
    "0.18.1",
    "ha8f183a_0.conda",
    "1e2d4fe6361205cc1e40282284fe616f504999368f5bed1a5791b670a63f451c",
);
const VALKEY: Package = conda(
    "valkey-server",
    "9.1.0",
    "h519b1b1_0.conda",
    "0246587170f378baf8f72175e680b049abe39cf5ce412b6f1635fa12f93a1806",
);

const CONTAINERD: Package = debian(
    "containerd",
    "1.6.20~ds1-1+deb12u3",
    "8669d264eeb0fcdb4a0b1ba436ab88ec5dafde4a66e1278ec279d830db4c2216",
);
const RUNC: Package = debian(
    "runc",
    "1.1.5+ds1-1+deb12u1",
    "a00351f8c0318de0b424ecf5cd0fdb69880a89f3511cae4f6fff7de3e57881c5",
);
const BUSYBOX: Package = debian(
    "busybox-static",
    "1:1.35.0-4+deb12u1+b1",
    "3d3fdbe91d4660c873e14b092c213fe81c1da6362daa236eb25d0171eb108744",
);
/// conda-forge's refuses every login on a member that has started from a snapshot.
const ETCD_SERVER: Package = debian(
    "etcd-server",
    "3.4.23-4+b4",
    "3a9445d4560ad6de1c375756b2a17d97713df44cbd20a658c871fe108af7ef5d",
);
const ETCD_CLIENT: Package = debian(
    "etcd-client",
    "3.4.23-4+b4",
    "db3a484d5d924b50bf71f459ee544ecd7b11c25dc2f6becc0c50352d67299cc8",
);
/// Debian 12's can forget a new member of a stream when the stream's leader changes.
const NATS: Package = Package {
    name: "nats-server",
    version: "2.15.1-1",
    source: Source::Debian14,
    sha256: "31ef4ceaa84e8248d449e508472e3770c17c3695cb5cb0ee96e03912724ea884",
};
const OLD_NATS: Package = debian(
    "nats-server",
    "2.9.10-1+b3",
    "9f69ebb6f612e652382fde175622160dcd81fd97f2356f5da80bb5c3f48513dd",
);
const NFTABLES: Package = debian(
    "nftables",
    "1.0.6-2+deb12u2",
    "966ff20ce58c17163a771c02ddbca264291408f94c512bd85dd18da0ebdbe88c",
);
const LIBNFTABLES: Package = debian(
    "libnftables1",
    "1.0.6-2+deb12u2",
    "3a8223f9bfba99d97bf25296ac83de307ab036e1df63e5965f88809266851947",
);
const LIBNFTNL: Package = debian(
    "libnftnl11",
    "1.2.4-2",
    "9e619e1470a1915264e906020f3bfc046fd8458043b1342686d997b5078213af",
);
const LIBJANSSON: Package = debian(
    "libjansson4",
    "2.14-2",
    "3fc9742f9f1a37bcb9931df6074b4d1483419ef832ad5349f47323e75fc27864",
);
const PROMETHEUS: Package = debian(
    "prometheus",
    "2.42.0+ds-5+deb12u1",
    "81d59a24fce84f7fbe97a45a4f2914b6a5881b5cd1db2a6a0e129e515e1a5f55",
);
const PATRONI: Package = Package {
    name: "patroni",
    version: "3.0.2-1",
    source: Source::DebianPatroni,
    sha256: "d2d7058f8edd732053901dcaf04636e4b4cbda12967e53afd452ade1a2099f90",
};

const fn conda(
    name: &'static str,
    version: &'static str,
    ending: &'static str,
    sha256: &'static str,
) -> Package {
    Package { name, version, source: Source::CondaForge(ending), sha256 }
}

const fn debian(name: &'static str, version: &'static str, sha256: &'static str) -> Package {
    Package { name, version, source: Source::Debian, sha256 }
}
