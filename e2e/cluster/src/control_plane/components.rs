//! The command lines of the four components. Files are named relative to the cluster's folder.

use std::net::SocketAddr;

pub(super) fn etcd(client_port: u16, peer_port: u16) -> Vec<String> {
    let (client, peer) =
        (format!("http://127.0.0.1:{client_port}"), format!("http://127.0.0.1:{peer_port}"));
    words(&format!(
        "--data-dir=etcd --unsafe-no-fsync --listen-client-urls={client} --advertise-client-urls={client}
         --listen-peer-urls={peer} --initial-advertise-peer-urls={peer} --initial-cluster=default={peer}"
    ))
}

pub(super) fn api_server(address: SocketAddr, etcd_port: u16) -> Vec<String> {
    let (ip, port) = (address.ip(), address.port());
    // Endpoints may not hold a loopback address.
    let endpoints = if ip.is_loopback() { "none" } else { "lease" };
    words(&format!(
        "--etcd-servers=http://127.0.0.1:{etcd_port} --bind-address={ip} --advertise-address={ip} --secure-port={port}
         --tls-cert-file=server.crt --tls-private-key-file=server.key --client-ca-file=ca.crt
         --token-auth-file=tokens.csv
         --kubelet-client-certificate=admin.crt --kubelet-client-key=admin.key
         --kubelet-preferred-address-types=InternalIP
         --service-account-issuer=https://kubernetes.default.svc
         --service-account-key-file=accounts.pub --service-account-signing-key-file=accounts.key
         --service-cluster-ip-range=10.96.0.0/16 --endpoint-reconciler-type={endpoints}
         --authorization-mode=Node,RBAC --allow-privileged
         --enable-admission-plugins=OwnerReferencesPermissionEnforcement,NodeRestriction
         --audit-policy-file=audit-policy.json --audit-log-path=audit.log --audit-log-maxsize=100000"
    ))
}

pub(super) fn controller_manager() -> Vec<String> {
    words(
        "--kubeconfig=controller-manager.kubeconfig --secure-port=0 --leader-elect=false
         --use-service-account-credentials --service-account-private-key-file=accounts.key --root-ca-file=ca.crt
         --flex-volume-plugin-dir=flex --kube-api-qps=500 --kube-api-burst=1000 --pvclaimbinder-sync-period=2s",
    )
}

pub(super) fn scheduler() -> Vec<String> {
    words(
        "--kubeconfig=scheduler.kubeconfig --secure-port=0 --leader-elect=false --kube-api-qps=500 --kube-api-burst=1000",
    )
}

fn words(text: &str) -> Vec<String> {
    text.split_whitespace().map(str::to_owned).collect()
}
