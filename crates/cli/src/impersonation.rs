//! `--as` and `--as-group`, which may stand before or after any subcommand.
//!
//! They are not clap's global flags. Those cannot leave out one subcommand, and `volumes recover`
//! has an `--as` of its own. They also drop the values before a subcommand for those after it.

use clap::{Arg, ArgAction, ArgMatches, Command, builder::NonEmptyStringValueParser};

const USER: &str = "as";
const GROUP: &str = "as-group";
const AFTER_THE_OTHERS: usize = 100;

/// Whom to act as.
#[derive(Debug, Default, PartialEq)]
pub(crate) struct Impersonation {
    pub(crate) user: Option<String>,
    pub(crate) groups: Vec<String>,
}

impl Impersonation {
    /// Adds the flags to a command and to all beneath it.
    pub(crate) fn add_flags(mut command: Command) -> Command {
        let flag = |name: &'static str, value: &'static str| {
            let flag = Arg::new(name).long(name).value_name(value).help_heading("Cluster");
            flag.value_parser(NonEmptyStringValueParser::new()).display_order(AFTER_THE_OTHERS)
        };
        if command.get_arguments().all(|it| it.get_long() != Some(USER)) {
            command = command.arg(flag(USER, "USER").help("Act as this user or service account"));
        }
        let group = flag(GROUP, "GROUP").help("Act as a member of this group too. May be repeated");
        command.arg(group.action(ArgAction::Append)).mut_subcommands(Self::add_flags)
    }

    pub(crate) fn read(matches: &ArgMatches) -> Self {
        let values = |name| {
            let levels = std::iter::successors(Some(matches), |it| Some(it.subcommand()?.1));
            levels.filter_map(move |it| it.try_get_many::<String>(name).ok()?).flatten().cloned()
        };
        Self { user: values(USER).last(), groups: values(GROUP).collect() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_flags_count_wherever_they_stand() {
        for (line, user, groups) in [
            ("audit", None, &[][..]),
            ("--as a --as-group x audit --as-group y", Some("a"), &["x", "y"]),
            ("--as a migrate rbac -f m --as b", Some("b"), &[]),
            ("volumes recover pv --as claim", None, &[]),
            ("--as a volumes recover pv --as claim --as-group x", Some("a"), &["x"]),
        ] {
            let words = ["fleetwright"].into_iter().chain(line.split(' '));
            let read = Impersonation::read(&crate::command().try_get_matches_from(words).unwrap());
            assert_eq!(read.user.as_deref(), user, "{line}");
            assert_eq!(read.groups, groups, "{line}");
        }
    }
}
