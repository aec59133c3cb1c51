//! Loading a file, and the files that it takes submodels from.

use std::path::{Component, Path, PathBuf};

use crate::xml::{Element, Error, Result};

/// The most bytes in one file.
pub const LARGEST_FILE: u64 = 256 << 20;
const MOST_FILES: usize = 256;

/// Gives the text of a file, or says why it cannot.
pub type Loader<'a> = dyn FnMut(&Path) -> std::result::Result<String, String> + 'a;

pub(crate) struct File {
    pub(crate) path: PathBuf,
    name: String,
    text: String,
}

pub(crate) struct Document<'a> {
    pub(crate) file: &'a File,
    tree: roxmltree::Document<'a>,
}

impl<'a> Document<'a> {
    pub(crate) fn parse(file: &'a File) -> Result<Self> {
        let File { name, text, .. } = file;
        // By default the parser refuses a DTD, and with it every entity that could name another file.
        let tree = roxmltree::Document::parse(text).map_err(|error| match error {
            roxmltree::Error::DtdDetected => Error(format!("`{name}` has a DOCTYPE, which SBML does not allow")),
            _ => Error(format!("`{name}` is not well-formed XML: {error}")),
        })?;
        Ok(Self { file, tree })
    }

    pub(crate) fn root(&self) -> Element<'_> {
        Element { node: self.tree.root_element(), file: &self.file.name }
    }

    /// The file that an `externalModelDefinition` names. Nothing is fetched, and nothing outside this file's folder is read.
    pub(crate) fn source(&self, definition: Element<'_>) -> Result<PathBuf> {
        let source = definition.require("source")?;
        let relative = Path::new(source.strip_prefix("file:").unwrap_or(source));
        let is_inside = relative.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir));
        if !is_inside || relative.to_string_lossy().contains(':') {
            return Err(definition.error(format_args!("`{source}` is not a file in this one's folder; copy it there")));
        }
        let parts = relative.components().filter(|part| *part != Component::CurDir);
        Ok(self.file.path.with_file_name(PathBuf::from_iter(parts)))
    }
}

/// The file at `path`, and then every file that it needs.
pub(crate) fn load_all(path: &Path, load: &mut Loader<'_>) -> Result<Vec<File>> {
    let (mut paths, mut files) = (vec![path.to_owned()], Vec::new());
    while let Some(path) = paths.get(files.len()).cloned() {
        let file = File { name: path.display().to_string(), text: load(&path).map_err(Error)?, path };
        // Most files name no other, and need not be parsed twice.
        if file.text.contains("externalModelDefinition") {
            let document = Document::parse(&file)?;
            for definition in document.root().list("listOfExternalModelDefinitions") {
                let source = document.source(definition)?;
                if paths.len() == MOST_FILES {
                    return Err(definition.error(format_args!("a model can have at most {MOST_FILES} files")));
                } else if !paths.contains(&source) {
                    paths.push(source);
                }
            }
        }
        files.push(file);
    }
    Ok(files)
}
