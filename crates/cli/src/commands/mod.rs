//! One module for each command. Each has an `Args` with `async fn run(self, &Connection)`, whose
//! doc comment is the command's help.

mod completions;
mod crds;
mod pause;
mod replace;
mod restart;
mod resume;
mod status;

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
    Crds => crds,
    Completions => completions,
}
