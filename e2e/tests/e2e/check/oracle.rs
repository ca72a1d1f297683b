//! The API server as the oracle: store random objects, swap the schema, and compare what the server
//! does with what was predicted.
//!
//! A change of a CRD takes seconds to be served, so one CRD holds many cases, each a property at its
//! root. An object has one of them.

use std::collections::{BTreeMap, BTreeSet};

use fleetwright_e2e::prelude::*;
use fleetwright_schema_check::{Change, Crd, Finding, Rule};
use futures::{StreamExt, TryStreamExt, stream};
use kube::api::{Patch, PatchParams};

use super::{Subject, generate::Generator};

const SCHEMAS: usize = 200;
const OBJECTS_EACH: usize = 3;
const AT_ONCE: usize = 4;

pub(super) fn tests() -> Tests {
    tests![predictions_equal_what_the_server_does]
}

async fn predictions_equal_what_the_server_does(t: &TestContext) -> Result<()> {
    let seed = std::env::var("FLEETWRIGHT_SEED").map_or(Ok(1), |seed| seed.parse())?;
    let mut generator = Generator(fastrand::Rng::with_seed(seed));
    let subject = Subject { t, kind: "Sample" };
    let (mut old, mut new, mut objects) = (json!({}), json!({}), Vec::new());
    for case in (0..SCHEMAS).map(|index| format!("case{index}")) {
        old[&case] = generator.schema(2);
        new[&case] = generator.successor(&old[&case]);
        for index in 0..OBJECTS_EACH {
            let fields = json!({&case: generator.value(&old[&case])});
            objects.push((case.clone(), subject.object(&format!("{case}-{index}"), fields)));
        }
    }
    let crds = [subject.crd(old.clone()), subject.crd(new.clone())];
    let oracle =
        Oracle { change: Change::new(Crd::parse(&crds[0])?, Crd::parse(&crds[1])?), subject };

    oracle.subject.install(&crds[0], "old").await?;
    let stored = stream::iter(&objects).map(|(case, object)| oracle.store(case, object));
    let stored: Vec<_> = stored.buffered(AT_ONCE).try_collect().await?;
    oracle.subject.install(&crds[1], "new").await?;
    let trials = stream::iter(stored).map(|trial| oracle.judge(trial));
    let trials: Vec<_> = trials.buffered(AT_ONCE).try_collect().await?;

    let wrong = trials.iter().filter(|trial| !trial.errors.is_empty());
    let wrong = Vec::from_iter(wrong.map(|Trial { case, stored, errors, .. }| {
        format!(
            "old {}\nnew {}\nvalue {}\n{}",
            old[case],
            new[case],
            stored[case],
            errors.join("\n")
        )
    }));
    let first = &wrong[..wrong.len().min(12)];
    ensure!(
        wrong.is_empty(),
        "seed {seed}: {} wrong, such as\n{}",
        wrong.len(),
        first.join("\n\n")
    );
    check_coverage(&trials, &old)
}

/// Agreement means little unless each kind of schema met each outcome.
fn check_coverage(trials: &[Trial], old: &Value) -> Result<()> {
    let features =
        ["additionalProperties", "preserve-unknown", "embedded", "nullable", "int-or-string"];
    let mut seen = BTreeMap::<_, usize>::new();
    for trial in trials {
        let schema = old[trial.case].to_string();
        for feature in features.iter().filter(|feature| schema.contains(*feature)) {
            trial
                .outcomes
                .iter()
                .for_each(|outcome| *seen.entry((feature, outcome)).or_default() += 1);
        }
    }
    ensure!(seen.len() == features.len() * 5, "too little was covered: {seen:?}");
    Ok(())
}

struct Oracle<'a> {
    subject: Subject<'a>,
    change: Change,
}

struct Trial<'a> {
    case: &'a str,
    stored: Value,
    outcomes: Vec<&'static str>,
    errors: Vec<String>,
}

impl Trial<'_> {
    fn compare<T: PartialEq + std::fmt::Debug>(&mut self, what: &str, predicted: T, actual: T) {
        if predicted != actual {
            self.errors
                .push(format!("{what}: predicted {predicted:?}, but the server has {actual:?}"));
        }
    }

    /// Compares a predicted refusal with the server's answer.
    fn compare_refusal<T>(&mut self, what: &str, refused: bool, answer: kube::Result<T>) {
        let refusal = match answer {
            Ok(_) => None,
            Err(kube::Error::Api(status)) => Some(status.message),
            Err(other) => return self.errors.push(format!("{what}: {other}")),
        };
        self.compare(&format!("{what} refused ({refusal:?})"), refused, refusal.is_some());
    }
}

impl Oracle<'_> {
    async fn store<'a>(&self, case: &'a str, object: &Value) -> Result<Trial<'a>> {
        let stored =
            self.subject.create(object, false).await?.with_context(|| object.to_string())?;
        let mut predicted = object.clone();
        self.change.old().storage_version().prune(&mut predicted);
        let mut trial = Trial { case, stored: stored.clone(), outcomes: vec![], errors: vec![] };
        trial.compare("stored", shown(&predicted, case), shown(&stored, case));
        Ok(trial)
    }

    async fn judge<'a>(&self, mut trial: Trial<'a>) -> Result<Trial<'a>> {
        let (api, case, stored) = (self.subject.api(), trial.case, trial.stored.clone());
        let name = stored["metadata"]["name"].as_str().context("no name")?;
        let read = json!(api.get(name).await?);
        let findings = self.change.object_findings(&stored);
        let of = |rule| findings.iter().filter(move |it: &&Finding| it.rule == rule);
        trial.compare("unknowns", of(Rule::Unknown).count(), 0);

        let mut gone = BTreeSet::new();
        missing(&stored, &read, "", &mut gone);
        gone.retain(|path| path.starts_with(case));
        trial.outcomes.push(if gone.is_empty() { "kept" } else { "pruned" });
        trial.compare(
            "pruned",
            of(Rule::ValuePruned).filter_map(|it| it.path.clone()).collect(),
            gone,
        );

        let (version, mut predicted) = (self.change.target_of("v1"), stored.clone());
        version.prune(&mut predicted);
        version.apply_defaults(&mut predicted);
        trial.compare("read", shown(&predicted, case), shown(&read, case));

        let invalid = of(Rule::ObjectInvalid).next();
        let mut copy = read.clone();
        copy["metadata"] = json!({"name": format!("{name}-copy")});
        trial.compare_refusal("create", invalid.is_some(), self.subject.create(&copy, true).await?);

        let stuck = invalid.is_some_and(|it| it.message.contains("every update is refused"));
        let label = Patch::Merge(json!({"metadata": {"labels": {"touched": "yes"}}}));
        let update = api.patch(name, &PatchParams::default().dry_run(), &label).await;
        trial.compare_refusal("update", stuck, update);
        trial.outcomes.push(invalid.map_or("valid", |_| if stuck { "stuck" } else { "ratcheted" }));
        Ok(trial)
    }
}

fn shown(object: &Value, case: &str) -> Option<String> {
    // Before 1.34 the server adds this to the metadata of an embedded resource.
    object.get(case).map(|value| value.to_string().replace(r#""creationTimestamp":null,"#, ""))
}

/// The topmost paths that `before` has and `after` lacks.
fn missing(before: &Value, after: &Value, path: &str, out: &mut BTreeSet<String>) {
    for (name, value) in before.as_object().into_iter().flatten() {
        let path = format!("{path}.{name}");
        match after.get(name) {
            Some(after) => missing(value, after, &path, out),
            None => _ = out.insert(path[1..].into()),
        }
    }
    for (index, item) in before.as_array().into_iter().flatten().enumerate() {
        missing(item, &after[index], &format!("{path}[{index}]"), out);
    }
}
