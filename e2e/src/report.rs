//! What a failed test prints about its namespace.

use crate::TestContext;

const LINES: usize = 30;

pub(crate) async fn report(t: &TestContext) -> String {
    let ask = async |arguments: &[&str]| {
        t.kubectl(arguments).await.unwrap_or_else(|error| format!("{error:#}"))
    };
    let status = r#"-o=jsonpath={range .items[*]}{.metadata.name} {.status}{"\n"}{end}"#;
    let columns = "-o=custom-columns=ON:.involvedObject.name,REASON:.reason,MESSAGE:.message";
    let writes = t.proxy.writes().iter().map(|call| format!("{call}\n")).collect();
    let sections = [
        ("violations", t.proxy.take_violations().join("\n")),
        ("Fleets", ask(&["get", "fleets", status]).await),
        ("objects", ask(&["get", "statefulsets,deployments,pods,pvc", "-o=wide"]).await),
        ("Events", ask(&["get", "events", "--sort-by=.metadata.resourceVersion", columns]).await),
        ("history", t.recorder.history().to_string()),
        ("the operator's writes", writes),
        ("the operator's log", t.operator.log()),
    ];
    let filled = sections.iter().filter(|(_, text)| !text.trim().is_empty());
    filled.map(|(title, text)| format!("--- {title}\n{}\n", tail(text))).collect()
}

fn tail(text: &str) -> String {
    let lines: Vec<_> = text.lines().collect();
    lines[lines.len().saturating_sub(LINES)..].join("\n")
}
