//! One module for each command. Each has an `Args` with `async fn run(self, &Connection)`, whose
//! doc comment is the command's help.

mod adopt;
mod audit;
mod check;
mod completions;
mod crds;
mod migrate;
mod pause;
mod plan;
mod replace;
mod restart;
mod restore;
mod resume;
mod status;
mod tree;
mod upgrade;
mod volumes;

use anyhow::Result;

use crate::cluster::Connection;

macro_rules! commands {
    ($($name:ident => $module:ident,)*) => {
        #[derive(clap::Subcommand)]
        pub(crate) enum Command {
            $($name($module::Args),)*
        }

        impl Command {
            pub(crate) async fn run(self, connection: &Connection) -> Result<()> {
                match self {
                    $(Self::$name(args) => args.run(connection).await,)*
                }
            }
        }
    };
}

// In the order of `--help`.
commands! {
    Status => status,
    Restart => restart,
    Pause => pause,
    Resume => resume,
    Replace => replace,
    Volumes => volumes,
    Plan => plan,
    Adopt => adopt,
    Crds => crds,
    Check => check,
    Upgrade => upgrade,
    Restore => restore,
    Migrate => migrate,
    Tree => tree,
    Audit => audit,
    Completions => completions,
}
