//! Where observations come from, and how a file of them is read.

use std::path::PathBuf;

use crate::study::config::Record;

/// Variables, each with its times and values.
pub(in crate::study) type Given = Vec<(String, Vec<(f64, f64)>)>;

#[derive(Clone, Debug, Default)]
pub(in crate::study) struct Source {
    pub(in crate::study) file: Option<PathBuf>,
    /// The observations, if there is no file.
    pub(in crate::study) given: Given,
    /// A column's header, and the variable that it is compared with.
    pub(in crate::study) matches: Vec<(String, String)>,
    pub(in crate::study) origin: String,
    pub(in crate::study) time_column: String,
    pub(in crate::study) stratum_column: String,
}

impl Source {
    pub(in crate::study) const KEYS: [&str; 5] = ["data", "match", "origin", "time_column", "stratum_column"];

    pub(in crate::study) fn of_file(path: PathBuf) -> Self {
        Self { file: Some(path), ..Self::default() }
    }

    pub(in crate::study) fn of_series<'a>(
        series: impl IntoIterator<Item = (&'a str, impl IntoIterator<Item = (f64, f64)>)>,
    ) -> Self {
        let given = series.into_iter().map(|(name, pairs)| (name.to_owned(), Vec::from_iter(pairs))).collect();
        Self { given, ..Self::default() }
    }

    pub(in crate::study) fn is_empty(&self) -> bool {
        self.file.is_none() && self.given.is_empty()
    }

    /// Takes an option, and returns false if it is none of [`KEYS`](Self::KEYS). `name` is what follows the key.
    pub(in crate::study) fn take(&mut self, key: &str, name: &str, text: String) -> bool {
        match key {
            "data" => self.file = Some(text.into()),
            "match" => self.matches.push((name.to_owned(), text)),
            "origin" => self.origin = text,
            "time_column" => self.time_column = text,
            "stratum_column" => self.stratum_column = text,
            _ => return false,
        }
        true
    }

    /// Writes the options that end the `section` of a record, and then a section of matches.
    pub(in crate::study) fn record(&self, section: &str, record: &mut Record) {
        match &self.file {
            Some(path) => record.put("data", &*path.to_string_lossy()),
            None => record.lacks("the data"),
        }
        let options = [&self.origin, &self.time_column, &self.stratum_column].into_iter().zip(&Self::KEYS[2..]);
        options.filter(|(text, _)| !text.is_empty()).for_each(|(text, key)| record.put(key, text.as_str()));
        let matches: indexmap::IndexMap<_, _> = self.matches.iter().map(|(column, name)| (column, name)).collect();
        (!matches.is_empty()).then(|| record.heading(&format!("{section}.match")));
        matches.into_iter().for_each(|(column, name)| record.put(column, name.as_str()));
    }
}
