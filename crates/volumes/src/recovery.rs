//! The decision to recover, as it is stored on the volume that was named.

use std::collections::BTreeSet;

use fleetwright_api_types::{Duration, keys::RECOVERY, text::is_plain_name, volume::VolumeRecord};
use serde::{Deserialize, Serialize};

use crate::{Refusal, Volume};

/// The least time for which a displaced volume is kept.
pub(crate) const WEEK: Duration = Duration::from_secs(7 * 24 * 3600);

/// Volumes of one fleet that return to their members together.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Recovery {
    /// The volume that was named, and that carries this decision.
    pub first: Move,
    pub others: Vec<Move>,
    /// Set if every member stops meanwhile: the StatefulSet's count before that.
    pub restart_with: Option<u32>,
    pub(crate) displaced: Vec<Displaced>,
}

/// One volume that returns.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Move {
    pub volume: String,
    pub record: VolumeRecord,
}

/// A volume that makes way.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Displaced {
    pub(crate) volume: String,
    pub(crate) record: VolumeRecord,
    /// Its own reclaim policy. Until it is released, it says `Retain`.
    pub(crate) policy: String,
}

impl Recovery {
    /// The unfinished recovery that this volume takes part in.
    pub fn involving(name: &str, volumes: &[Volume]) -> Result<Option<Self>, Refusal> {
        let own = volumes.iter().find(|it| it.name() == name).map(Self::on).transpose()?;
        let mut all = volumes.iter().filter_map(|it| Self::on(it).ok().flatten());
        Ok(own.flatten().or_else(|| all.find(|it| it.volumes().any(|it| it == name))))
    }

    /// The volumes that take part in any unfinished recovery.
    pub fn all_volumes(volumes: &[Volume]) -> BTreeSet<String> {
        let all: Vec<_> = volumes.iter().filter_map(|it| Self::on(it).ok().flatten()).collect();
        all.iter().flat_map(Self::volumes).map(String::from).collect()
    }

    pub(crate) fn on(volume: &Volume) -> Result<Option<Self>, Refusal> {
        let Some(text) = volume.object.annotation(RECOVERY) else { return Ok(None) };
        let name = volume.name();
        match serde_json::from_str::<Self>(text) {
            Ok(recovery) if recovery.first.volume == name && recovery.is_sound() => {
                Ok(Some(recovery))
            }
            _ => Err(format!(
                "the note of an unfinished recovery on volume {name} cannot be read; remove it \
                 with `kubectl annotate pv {name} {RECOVERY}-`, and start again"
            )),
        }
    }

    pub fn moves(&self) -> impl Iterator<Item = &Move> + Clone {
        std::iter::once(&self.first).chain(&self.others)
    }

    /// The volumes that return, and those that have made way so far.
    pub(crate) fn volumes(&self) -> impl Iterator<Item = &str> {
        self.moves().map(|it| it.volume.as_str()).chain(self.displaced())
    }

    /// The volumes that have made way so far.
    pub fn displaced(&self) -> impl Iterator<Item = &str> {
        self.displaced.iter().map(|it| it.volume.as_str())
    }

    fn is_sound(&self) -> bool {
        let home = &self.first.record;
        let at_home = |it: &VolumeRecord| {
            it.is_sound() && (&it.namespace, &it.fleet) == (&home.namespace, &home.fleet)
        };
        self.volumes().all(is_plain_name)
            && self.moves().all(|it| at_home(&it.record))
            && self.displaced.iter().all(|it| at_home(&it.record))
    }
}
