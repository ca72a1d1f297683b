//! `cargo xtask release`: every file of a release, in one folder.

mod archive;
mod krew;
mod sbom;

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result, ensure};
use fleetwright_cluster::{OperatorImage, Program};
use fleetwright_e2e::{Helm, chart};
use sha2::{Digest, Sha256};

use self::archive::Cli;
use crate::{image, shell};

const VERSION: &str = env!("CARGO_PKG_VERSION");

#[derive(clap::Args)]
pub(crate) struct Options {
    /// The name that the image will be pushed under, without a tag.
    #[arg(long, value_parser = image::repository)]
    repository: String,
    /// The URL of the folder in which the files will be published.
    #[arg(long)]
    url: String,
    /// The Linux target to build for. A static glibc cannot use a machine's own name services, so
    /// prefer musl where rustup has it.
    #[arg(long, value_name = "TRIPLE", default_value_t = shell::gnu_target())]
    target: String,
    /// Take both binaries from this folder, and build nothing.
    #[arg(long, value_name = "FOLDER")]
    binaries: Option<PathBuf>,
    /// The command line as it was built for another target. Repeat it for each.
    #[arg(long, value_name = "TRIPLE=FILE", value_parser = Cli::parse)]
    cli: Vec<Cli>,
    /// A folder that does not exist yet [default: release-VERSION in the target folder]
    #[arg(long, short, value_name = "FOLDER")]
    output: Option<PathBuf>,
}

pub(crate) fn run(options: &Options) -> Result<()> {
    let usual = shell::target_folder()?.join(format!("release-{VERSION}"));
    let out = options.output.as_deref().unwrap_or(&usual);
    ensure!(!out.exists(), "{} exists; remove it, or name another with -o", out.display());
    let folder =
        options.binaries.clone().map_or_else(|| shell::build_static(&options.target, &[]), Ok)?;
    let own = Cli::new(&options.target, folder.join("fleetwright"))?;
    fs::create_dir_all(out)?;

    let (repository, tag) = (options.repository.clone(), VERSION.into());
    let image = OperatorImage { repository, tag, folder, compress: true };
    let digest = image.write(&out.join(format!("fleetwright-image-{VERSION}.tar")))?;
    let mut print = Command::new(&own.file);
    print.args([
        "install",
        "--print",
        &format!("--image={}:{VERSION}@{digest}", options.repository),
    ]);
    shell::run(print.stdout(fs::File::create(out.join("install.yaml"))?))?;
    package_charts(&options.repository, out)?;

    let all = Vec::from_iter([&own].into_iter().chain(&options.cli));
    all.iter().try_for_each(|cli| cli.write(out))?;
    fs::write(out.join("fleetwright.yaml"), krew::manifest(&all, &options.url, out)?)?;
    fs::write(out.join("sbom.cdx.json"), sbom::of(&all)?)?;
    let sums = checksums(out)?;
    fs::write(out.join("SHA256SUMS"), &sums)?;
    println!("{sums}\nThey are in {}. The image's digest is {digest}.", out.display());
    Ok(())
}

/// The operator's chart names the published image by default.
fn package_charts(repository: &str, out: &Path) -> Result<()> {
    let copy = tempfile::tempdir()?;
    shell::run(Command::new("cp").arg("-R").arg(chart("fleetwright")).arg(copy.path()))?;
    let copy = copy.path().join("fleetwright");
    for file in ["values.yaml", "templates/_helpers.tpl"].map(|it| copy.join(it)) {
        fs::write(
            &file,
            fs::read_to_string(&file)?.replace(OperatorImage::REPOSITORY, repository),
        )?;
    }
    let [copy, out] = [&copy, out].map(|it| it.display().to_string());
    shell::block_on(async {
        let helm = Helm::offline(Program::Helm, "default").await?;
        helm.run(&["package", &copy, &chart("fleetwright-crds"), "--destination", &out])
            .await
            .map(drop)
    })
}

/// As `sha256sum` prints them.
fn checksums(folder: &Path) -> Result<String> {
    let mut files: Vec<_> =
        fs::read_dir(folder)?.map(|it| Ok(it?.file_name())).collect::<Result<_>>()?;
    files.sort();
    files
        .iter()
        .map(|it| Ok(format!("{}  {}\n", sha256(&folder.join(it))?, it.display())))
        .collect()
}

fn sha256(file: &Path) -> Result<String> {
    let content = fs::read(file).with_context(|| format!("cannot read {}", file.display()))?;
    Ok(hex::encode(Sha256::digest(content)))
}
