//! From a path to the texts that it stands for.

use std::{
    fs::{self, File},
    io::{self, BufRead, BufReader},
    path::{Path, PathBuf},
};

use crate::{
    Error, Origin,
    chart::Chart,
    document::Sink,
    error::Problem,
    syntax::{is_manifest, read_text},
};

const GZIP: [u8; 2] = [0x1f, 0x8b];

pub(crate) fn read_path(path: &Path, sink: Sink) -> Result<(), Error> {
    if path == Path::new("-") {
        return read_stream(&Origin::new("standard input"), io::stdin().lock(), sink);
    }
    let origin = Origin::new(path.display());
    if !path.is_dir() {
        return read_stream(&origin, open(path)?, sink);
    }
    let files = files_under(path)?;
    if path.join("Chart.yaml").is_file() {
        let mut chart = Chart::new(sink);
        return files.iter().try_for_each(|file| {
            let within = file.strip_prefix(path).unwrap_or(file);
            chart.file(Origin::new(file.display()), within, &mut open(file)?)
        });
    }
    let mut manifests = files.iter().filter(|file| is_manifest(file)).peekable();
    manifests.peek().ok_or_else(|| origin.error(Problem::EmptyFolder))?;
    manifests.try_for_each(|file| read_text(&Origin::new(file.display()), &mut open(file)?, sink))
}

fn open(path: &Path) -> Result<BufReader<File>, Error> {
    File::open(path).map(BufReader::new).map_err(|it| Origin::new(path.display()).error(it))
}

fn read_stream(origin: &Origin, mut input: impl BufRead, sink: Sink) -> Result<(), Error> {
    match input.fill_buf().map_err(|error| origin.error(error))?.starts_with(&GZIP) {
        true => Chart::new(sink).archive(origin, &mut input),
        false => read_text(origin, &mut input, sink),
    }
}

/// In order of name, and without hidden entries: a mounted ConfigMap has a copy of each file in one.
fn files_under(root: &Path) -> Result<Vec<PathBuf>, Error> {
    let (mut files, mut folders, mut seen) = (Vec::new(), vec![root.to_owned()], Vec::new());
    while let Some(folder) = folders.pop() {
        let unreadable = |error: io::Error| Origin::new(folder.display()).error(error);
        // A link may lead back up.
        let real = folder.canonicalize().map_err(unreadable)?;
        if seen.contains(&real) {
            continue;
        }
        seen.push(real);
        for entry in fs::read_dir(&folder).map_err(unreadable)? {
            let entry = entry.map_err(unreadable)?;
            if !entry.file_name().as_encoded_bytes().starts_with(b".") {
                let path = entry.path();
                if path.is_dir() { folders.push(path) } else { files.push(path) }
            }
        }
    }
    files.sort();
    Ok(files)
}
