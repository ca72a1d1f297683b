//! What a failed test prints about its namespace.

use crate::TestContext;

const LINES: usize = 30;

/// The failure comes last, since a log is read from its end and may be cut.
pub(crate) async fn report(t: &TestContext, failure: &anyhow::Error) -> String {
    // Taken before `kubectl` runs, since the operator goes on meanwhile.
    let (history, log) = (t.recorder.history().to_string(), t.operator.log());
    let writes = t.proxy.writes().iter().map(|call| format!("{call}\n")).collect();
    let ask = async |arguments: &[&str]| {
        t.kubectl(arguments).await.unwrap_or_else(|error| format!("{error:#}"))
    };
    let status = r#"-o=jsonpath={range .items[*]}{.metadata.name} {.status}{"\n"}{end}"#;
    let columns = "-o=custom-columns=ON:.involvedObject.name,REASON:.reason,MESSAGE:.message";
    let sections = [
        ("Fleets", ask(&["get", "fleets", status]).await),
        ("objects", ask(&["get", "statefulsets,deployments,pods,pvc", "-o=wide"]).await),
        ("Events", ask(&["get", "events", "--sort-by=.metadata.resourceVersion", columns]).await),
        ("history", history),
        ("the operator's writes", writes),
        ("the operator's log", log),
        ("violations", t.proxy.take_violations().join("\n")),
    ];
    let filled = sections.iter().filter(|(_, text)| !text.trim().is_empty());
    let shown: String =
        filled.map(|(title, text)| format!("--- {title}\n{}\n", tail(text))).collect();
    format!("{shown}--- the failure\n{failure:#}")
}

fn tail(text: &str) -> String {
    let lines: Vec<_> = text.lines().collect();
    lines[lines.len().saturating_sub(LINES)..].join("\n")
}
