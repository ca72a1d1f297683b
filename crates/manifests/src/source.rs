//! From a path to the texts that it stands for.

use std::{
    fs::{self, File},
    io::{self, BufRead, BufReader, Read},
    path::{Path, PathBuf},
};

use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::{Error, Origin, Sink, chart, error::Problem, split::Documents, syntax};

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
    if chart::is_chart(path) {
        return chart::read_folder(path, &files, sink);
    }
    let mut manifests = files.iter().filter(|file| is_manifest(file)).peekable();
    manifests.peek().ok_or_else(|| origin.error(Problem::EmptyFolder))?;
    manifests.try_for_each(|file| read_text(&Origin::new(file.display()), &mut open(file)?, sink))
}

pub(crate) fn open(path: &Path) -> Result<BufReader<File>, Error> {
    File::open(path).map(BufReader::new).map_err(|it| Origin::new(path.display()).error(it))
}

fn read_stream(origin: &Origin, mut input: impl BufRead, sink: Sink) -> Result<(), Error> {
    match input.fill_buf().map_err(|error| origin.error(error))?.starts_with(&GZIP) {
        true => chart::read_archive(origin, &mut input, sink),
        false => read_text(origin, &mut input, sink),
    }
}

pub(crate) fn read_text(origin: &Origin, input: &mut dyn Read, sink: Sink) -> Result<(), Error> {
    // Windows PowerShell's `>` writes UTF-16, with a byte-order mark.
    let decoded = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(input);
    let mut documents = Documents::new(BufReader::new(decoded));
    while let Some(line) = documents.advance() {
        syntax::read(&origin.at(line), &mut documents, sink)?;
    }
    Ok(())
}

pub(crate) fn is_manifest(file: &Path) -> bool {
    let extension = file.extension().unwrap_or_default();
    ["yaml", "yml", "json"].iter().any(|known| extension.eq_ignore_ascii_case(known))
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
