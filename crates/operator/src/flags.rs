//! The operator's command line.

use std::{collections::BTreeSet, net::SocketAddr};

use clap::{ArgAction, Parser};
use fleetwright_api_types::Duration;
use fleetwright_fleet_controller::Config;

use crate::logging::LogFormat;

/// Runs, rolls, scales and heals the Fleets of a cluster, which it finds as kubectl does.
#[derive(Debug, Parser)]
#[command(name = "fleetwright-operator", version)]
pub struct Flags {
    /// Where to serve /metrics, /healthz and /readyz.
    #[arg(long, value_name = "ADDRESS", default_value = "0.0.0.0:8080")]
    pub(crate) listen: SocketAddr,

    /// The namespaces whose Fleets and Applications it runs, separated by commas. All, if none is given.
    #[arg(long, value_delimiter = ',', value_parser = namespace)]
    namespaces: Vec<String>,

    /// How long one member must stay down, with all others Ready, before its disk is replaced.
    /// A Fleet can set its own.
    #[arg(long, value_name = "DURATION", default_value = "10m", value_parser = Duration::parse_delay)]
    member_replacement_delay: Duration,

    /// How long all other members must have been Ready before a timed replacement.
    #[arg(long, value_name = "DURATION", default_value = "5m", value_parser = Duration::parse_delay)]
    peer_stability_window: Duration,

    /// How long a member's Pod may outlast its grace period before it is force-deleted.
    #[arg(long, value_name = "DURATION", default_value = "2m", value_parser = Duration::parse_delay)]
    force_delete_delay: Duration,

    /// How many disk replacements may be unfinished at once, across all Fleets.
    #[arg(long, value_name = "COUNT", default_value = "5")]
    max_concurrent_replacements: usize,

    /// Keep each member's volume after its claim has gone, so that its data can be got back. Needs
    /// the right to read and patch PersistentVolumes.
    #[arg(long, value_name = "BOOL", default_value = "true", action = ArgAction::Set)]
    #[arg(num_args = 0..=1, default_missing_value = "true", require_equals = true)]
    retain_replaced_volumes: bool,

    /// How long a volume stays after its claim has gone. A Fleet can set its own.
    #[arg(long, value_name = "DURATION", default_value = "168h")]
    keep_volumes_for: Duration,

    /// Find out whether a member could come back before its Pod or disk is removed. Needs the right
    /// to read Nodes, StorageClasses and Events, and to create a Pod as a dry run.
    #[arg(long, value_name = "BOOL", default_value = "true", action = ArgAction::Set)]
    #[arg(num_args = 0..=1, default_missing_value = "true", require_equals = true)]
    watch_nodes: bool,

    /// Reconcile Migrations.
    #[arg(long, value_name = "BOOL", default_value = "true", action = ArgAction::Set)]
    #[arg(num_args = 0..=1, default_missing_value = "true", require_equals = true)]
    pub(crate) migrations: bool,

    /// The service accounts, in the operator's namespace, that a Migration may name, separated by
    /// commas. If none is given, only RBAC limits them.
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    pub(crate) migration_accounts: Vec<String>,

    /// Serve ApplicationDefinitions, and keep each Application as a Flux HelmRelease. Needs the
    /// right to write CRDs.
    #[arg(long, value_name = "BOOL", default_value = "true", action = ArgAction::Set)]
    #[arg(num_args = 0..=1, default_missing_value = "true", require_equals = true)]
    pub(crate) applications: bool,

    /// Act only while holding the lease, so that several replicas can run.
    #[arg(long, value_name = "BOOL", default_value = "true", action = ArgAction::Set)]
    #[arg(num_args = 0..=1, default_missing_value = "true")]
    pub(crate) leader_election: bool,

    /// How long work that has begun may stand still before /healthz fails. Keep it above 2m, or
    /// an API server that does not answer will count.
    #[arg(long, value_name = "DURATION", default_value = "5m", value_parser = Duration::parse_delay)]
    pub(crate) stall_timeout: Duration,

    /// How log lines are written.
    #[arg(long, value_name = "FORMAT", default_value = "text")]
    pub(crate) log_format: LogFormat,

    #[command(flatten)]
    pub(crate) retired: crate::retired::RetiredFlags,
}

impl Flags {
    pub(crate) fn fleet_config(&self, operator_namespace: &str) -> Config {
        let namespaces: BTreeSet<_> = self.namespaces.iter().filter(|it| !it.is_empty()).collect();
        let mut config = Config::default();
        config.namespaces = namespaces.into_iter().cloned().collect();
        config.operator_namespace = operator_namespace.into();
        config.replacement_delay = self.member_replacement_delay.signed();
        config.peer_stability_window = self.peer_stability_window.signed();
        config.force_delete_delay = self.force_delete_delay.signed();
        config.max_concurrent_replacements = self.max_concurrent_replacements;
        config.retain_replaced_volumes = self.retain_replaced_volumes;
        config.keep_volumes_for = self.keep_volumes_for;
        config.watch_nodes = self.watch_nodes;
        config
    }
}

fn namespace(text: &str) -> Result<String, &'static str> {
    let name = text.trim();
    match name.chars().all(|c| matches!(c, 'a'..='z' | '0'..='9' | '-')) {
        true => Ok(name.into()),
        false => Err("a namespace has only lower-case letters, digits and hyphens"),
    }
}
