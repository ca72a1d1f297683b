//! The API server as the oracle for which CRDs it takes.

use fleetwright_e2e::prelude::*;
use fleetwright_schema_check::{Crd, Rule};
use futures::{StreamExt, TryStreamExt, stream};
use kube::core::Request;
use regex::Regex;
use serde::Deserialize;

use super::Subject;

const RULE_BUDGET: u64 = 10_000_000;

pub(super) fn tests() -> Tests {
    tests![the_server_refuses_just_what_is_predicted]
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Table {
    crds: Rows,
    versions: Rows,
    fields: Rows,
    object: Value,
    rules: Rows,
    new_rules: Rows,
}

#[derive(Deserialize)]
struct Rows {
    taken: Vec<Value>,
    refused: Vec<Value>,
}

/// What to call it, the CRD, and whether it is refused.
type Case = (String, Value, bool);

impl Rows {
    fn cases(&self, crd: impl Fn(&Value) -> Value) -> Vec<Case> {
        let rows = self.taken.iter().zip(std::iter::repeat(false));
        let rows = rows.chain(self.refused.iter().zip(std::iter::repeat(true)));
        rows.map(|(row, refused)| (row.to_string(), crd(row), refused)).collect()
    }
}

async fn the_server_refuses_just_what_is_predicted(t: &TestContext) -> Result<()> {
    let mut table: Table = serde_saphyr::from_str(include_str!("refusals.yaml"))?;
    if t.client.apiserver_version().await?.minor.parse::<u32>()? >= 34 {
        table.rules.taken.append(&mut table.new_rules.taken);
    }
    let shops = Subject { t, kind: "Shop" };
    let merged = |pointer: &str, patch: &Value| {
        let mut crd = shops.crd(json!({"a": {"type": "string"}}));
        crd.pointer_mut(pointer).into_iter().for_each(|part| json_patch::merge(part, patch));
        crd
    };
    // The rules apply to each of `count` objects.
    let repeated = |rules: &[&Value], count: u64| {
        let mut item = table.object.clone();
        item["x-kubernetes-validations"] = rules.iter().map(|rule| json!({"rule": rule})).collect();
        shops.crd(json!({"a": {"type": "array", "maxItems": count, "items": item}}))
    };
    let mut cases = table.crds.cases(|patch| merged("", patch));
    cases.extend(table.versions.cases(|patch| merged("/spec/versions/0", patch)));
    cases.extend(table.fields.cases(|schema| shops.crd(json!({"a": schema}))));
    cases.extend(table.rules.cases(|rule| repeated(&[rule], 1)));
    // Only equal costs put both verdicts on the same sides of the budget.
    for rule in &table.rules.taken {
        let most = RULE_BUDGET / predicted_cost(&repeated(&[rule], RULE_BUDGET))?;
        for (count, refused) in [(most, false), (most + 1, true)] {
            cases.push((format!("{count} times {rule}"), repeated(&[rule], count), refused));
        }
    }
    let rule = json!("self.b");
    for (rules, refused) in [(10, false), (11, true)] {
        let crd = repeated(&vec![&rule; rules], RULE_BUDGET / 2);
        cases.push((format!("{rules} rules that each use their budget"), crd, refused));
    }

    let verdicts = stream::iter(&cases).map(|case| disagreement(t, case));
    let wrong: Vec<_> = verdicts.buffered(4).try_collect().await?;
    let wrong: Vec<_> = wrong.into_iter().flatten().collect();
    ensure!(wrong.is_empty(), "{} of {} differ:\n{}", wrong.len(), cases.len(), wrong.join("\n"));
    Ok(())
}

/// The cost of one run of a rule that runs `RULE_BUDGET` times.
fn predicted_cost(crd: &Value) -> Result<u64> {
    let refusals = format!("{:?}", Crd::parse(crd)?.refusals(None));
    let found =
        Regex::new("estimated cost of ([0-9]+)")?.captures(&refusals).context(refusals.clone())?;
    Ok(found[1].parse::<u64>()? / RULE_BUDGET)
}

async fn disagreement(t: &TestContext, (name, crd, refused): &Case) -> Result<Option<String>> {
    let ours = Crd::parse(crd).context(name.clone())?.refusals(None);
    let url = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";
    let mut request = Request::new(url).create(&Default::default(), crd.to_string().into())?;
    *request.uri_mut() = format!("{url}?dryRun=All&fieldValidation=Strict").parse()?;
    let theirs = match t.client.request_text(request).await {
        Ok(_) => None,
        Err(kube::Error::Api(status)) if matches!(status.code, 400 | 422) => Some(status.message),
        Err(other) => return Err(other.into()),
    };
    let agree = [!ours.is_empty(), theirs.is_some()] == [*refused; 2]
        && ours.iter().all(|finding| finding.rule == Rule::CrdRefused);
    Ok((!agree).then(|| format!("{name}\n  predicted: {ours:?}\n  the server: {theirs:?}")))
}
