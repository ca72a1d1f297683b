//! `fleetwright new`.

use anyhow::{Context, Result, ensure};
use clap::ValueEnum;

use crate::output;

/// Print a whole Fleet for a well-known service
///
/// The Fleet has the hooks that the service needs, and is a good start for a service of your own.
/// If the service has a password, a Secret with a new random one is printed too. That Secret is
/// immutable, so applying a second printout cannot change the password of a running fleet.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  fleetwright new etcd config | kubectl apply -f -
  fleetwright new valkey cache | kubectl apply -n shop -f -")]
pub(crate) struct Args {
    /// The service to run
    service: Service,
    /// The Fleet's name
    #[arg(value_parser = fleet_name)]
    name: String,
}

#[derive(Clone, Copy, ValueEnum)]
enum Service {
    Etcd,
    /// Valkey with Sentinel
    Valkey,
}

impl Service {
    /// The Fleet's name in the example, and the example.
    fn example(self) -> (&'static str, &'static str) {
        match self {
            Self::Etcd => ("etcd", include_str!("examples/etcd.yaml")),
            Self::Valkey => ("valkey", include_str!("examples/valkey.yaml")),
        }
    }
}

fn fleet_name(name: &str) -> Result<String> {
    let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-';
    let is_label = name.chars().all(is_plain)
        && name.starts_with(|c: char| c.is_ascii_lowercase())
        && !name.ends_with('-');
    ensure!(
        is_label && name.len() <= 52,
        "use at most 52 lower-case letters, digits and hyphens, \
         with a letter first and no hyphen last"
    );
    Ok(name.into())
}

impl Args {
    pub(crate) fn run(self) -> Result<()> {
        let mut password = [0; 16];
        getrandom::fill(&mut password).context("cannot make a password")?;
        output::print(manifests(self.service, &self.name, &hex::encode(password)).trim_end())
    }
}

/// An example that needs a password reads it from the Secret `NAME-password`.
fn manifests(service: Service, name: &str, password: &str) -> String {
    let (sample, example) = service.example();
    // Without quotes, YAML reads a name such as `no` as something other than text.
    let fleet =
        example.replace(&format!("\n  name: {sample}\n"), &format!("\n  name: \"{name}\"\n"));
    let secret = format!("{sample}-password");
    if !fleet.contains(&secret) {
        return fleet;
    }
    format!(
        "\
apiVersion: v1
kind: Secret
metadata: {{name: {name}-password}}
immutable: true
stringData: {{password: \"{password}\"}}
---
{}",
        fleet.replace(&secret, &format!("{name}-password"))
    )
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

    use super::*;

    #[test]
    fn every_service_gets_its_name_as_text_and_a_secret_if_it_reads_one() {
        for (&service, name) in
            Service::value_variants().iter().flat_map(|it| [(it, "no"), (it, "db")])
        {
            let text = manifests(service, name, "1234");
            let objects: Vec<Value> = serde_saphyr::from_multiple(&text).unwrap();
            let (fleet, secrets) = objects.split_last().unwrap();
            assert_eq!(fleet["metadata"]["name"], name);
            let read = &fleet["spec"]["hooks"]["env"][0]["valueFrom"]["secretKeyRef"];
            assert_eq!(secrets.len(), usize::from(!read.is_null()));
            for secret in secrets {
                assert_eq!(secret["metadata"]["name"], read["name"]);
                assert_eq!(secret["stringData"][read["key"].as_str().unwrap()], "1234");
            }
        }
    }

    #[test]
    fn a_name_that_the_api_server_would_refuse_is_refused() {
        for name in ["", "1db", "db-", "Db", "a.b", "a\"b", &"a".repeat(53)] {
            assert!(fleet_name(name).is_err(), "{name}");
        }
        assert!(fleet_name(&"a".repeat(52)).is_ok());
    }
}
