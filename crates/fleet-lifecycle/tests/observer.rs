//! The observer's script, in a real shell.
#![cfg(target_os = "linux")]

use std::{
    io::{BufRead, BufReader},
    os::unix::process::CommandExt,
    process::{Command, Stdio},
};

const SCRIPT: &str = include_str!("../src/render/observer.sh");
/// Prints each pause, and keeps a line for each short one in a file named after the member.
const SLEEP: &str = r#"sleep() {
  echo "$FLEET_MEMBER pauses $1"; [ "$1" = 1 ] || echo >>"$FLEET_MEMBER"; exec sleep "$1"
}
"#;
/// `db-0` leads until `db-1` has answered once, and `db-1` after so many short pauses.
const HOOK: &str = r#"role=follower
case $FLEET_MEMBER in
  db-0) [ -e db-1 ] && [ -e led ] || { role=leader; : >led; } ;;
  db-1) : >>db-1; [ $(wc -l <db-1) -lt "$ELECTED_AFTER" ] || role=leader ;;
esac
echo role=$role"#;

#[test]
fn members_are_asked_quickly_until_one_leads_again_and_at_most_ten_times() {
    // A pause and a run of the hook begin together, so the run may not see that pause yet.
    for (elected_after, short_pauses) in [(99, 10..=10), (3, 3..=4)] {
        let folder = tempfile::tempdir().unwrap();
        let mut observer = Command::new("timeout")
            .args(["60", "sh", "-c", &[SLEEP, SCRIPT].concat(), "status", HOOK, "2"])
            .envs([("FLEET_NAME", "db"), ("ELECTED_AFTER", &elected_after.to_string())])
            .current_dir(&folder)
            .stdout(Stdio::piped())
            .process_group(0)
            .spawn()
            .unwrap();
        let mut lines = BufReader::new(observer.stdout.take().unwrap()).lines().map(Result::unwrap);
        let pauses = lines.by_ref().filter(|line| line.starts_with("db-1 pauses "));
        let is_short = |line: &String| line.ends_with("0.2");
        let found = pauses.skip_while(|it| !is_short(it)).take_while(is_short).count();
        let answer = lines.find(|line| line.starts_with("status db-0:"));

        // `timeout` passes the signal on to its whole group.
        Command::new("sh").arg("-c").arg(format!("kill {}", observer.id())).status().unwrap();
        observer.wait().unwrap();
        assert!(short_pauses.contains(&found), "{found} short pauses");
        assert_eq!(answer.as_deref(), Some("status db-0: role=follower exit=0"));
    }
}
