//! A table of numbers whose rows and columns have labels.

use std::path::Path;

use rustc_hash::FxHashMap;

use super::names::{as_r_writes, is_alike};
use super::{Line, Sheet, key};
use crate::base::error::{Error, Result};
use crate::base::parsed::read_once;

/// Reads a matrix from a CSV file, such as the contacts between age groups, in the order of the labels that you give.
///
/// The header has the labels of the columns, and one column has the labels of the rows. Rows and columns with other
/// labels are ignored.
///
/// ```no_run
/// let ages = ["0-17", "18-64", "65+"];
/// std::fs::write("contacts.csv", "age,0-17,18-64,65+\n0-17,9,5,1\n18-64,2,8,1\n65+,1,3,2")?;
/// let contacts = siren::load_matrix("contacts.csv", &ages, &ages)?;
/// assert_eq!(contacts[0], [9.0, 5.0, 1.0]);
/// # Ok::<(), siren::Error>(())
/// ```
///
/// # Errors
/// If a label is missing or there twice, or a cell is not a number, with the file, line and column.
pub fn load_matrix(
    path: impl AsRef<Path>,
    rows: &[impl AsRef<str>],
    columns: &[impl AsRef<str>],
) -> Result<Vec<Vec<f64>>> {
    let (rows, columns) = (rows.iter().map(AsRef::as_ref), columns.iter().map(AsRef::as_ref));
    let (rows, columns, mut matrix) = (Labels::new(rows.collect())?, Labels::new(columns.collect())?, Vec::new());
    let wanted = [&rows, &columns].map(|labels| Vec::from_iter(labels.names.iter().map(|&name| name.to_owned())));
    read_once(path.as_ref(), &wanted, &mut matrix, |matrix| {
        read(path.as_ref(), &rows, &columns).map(|read| *matrix = read)
    })?;
    Ok(matrix)
}

struct Labels<'a> {
    names: Vec<&'a str>,
    exact: FxHashMap<&'a str, usize>,
    by_key: FxHashMap<String, Vec<usize>>,
}

impl<'a> Labels<'a> {
    fn new(names: Vec<&'a str>) -> Result<Self> {
        let (mut exact, mut by_key) = (FxHashMap::default(), FxHashMap::<_, Vec<_>>::default());
        for (at, name) in names.iter().enumerate() {
            if exact.insert(name.trim(), at).is_some() {
                return Err(Error::usage(format!("the label `{name}` is asked for twice")));
            }
            by_key.entry(key(name)).or_default().push(at);
        }
        Ok(Self { names, exact, by_key })
    }

    /// The position of the label that equals `text`, or else of the only label that matches it loosely.
    fn find(&self, text: &str) -> Option<usize> {
        self.exact.get(text.trim()).copied().or_else(|| {
            let mut alike = self.by_key.get(&key(text))?.iter().filter(|&&at| is_alike(self.names[at], text));
            alike.next().copied().filter(|_| alike.next().is_none())
        })
    }
}

/// Maps each header that R may have made from a row's label to that label, or to `None` if two labels give the same
/// header.
fn r_headers(sheet: &Sheet) -> Result<FxHashMap<String, Option<String>>> {
    let mut labels = FxHashMap::<_, Option<String>>::default();
    sheet.each(|line| {
        // The labels may follow a column of row numbers.
        for label in [line.text(0), line.text(1)] {
            let known = labels.entry(as_r_writes(label)).or_insert_with(|| Some(label.to_owned()));
            known.take_if(|known| known != label);
        }
        Ok(())
    })?;
    Ok(labels)
}

fn read(path: &Path, rows: &Labels<'_>, columns: &Labels<'_>) -> Result<Vec<Vec<f64>>> {
    let mangled: Vec<_> = columns.names.iter().map(|name| as_r_writes(name)).collect();
    let mut sheet =
        Sheet::open(path, &Vec::from_iter(mangled.iter().map(String::as_str).chain(columns.names.iter().copied())))?;
    sheet.keep_totals();
    let (mut places, mut others, from_r) = (vec![None; columns.names.len()], Vec::new(), r_headers(&sheet)?);
    for (place, header) in sheet.headers().iter().enumerate() {
        let label = match from_r.get(header) {
            Some(Some(label)) if !header.is_empty() => columns.find(label),
            _ => None,
        };
        // With no row to confirm it, a `.` is taken only for the `-` of a range, and never for a sign.
        let is_range = |&column: &usize| mangled[column] == *header && !header.ends_with('.') && !header.contains("X.");
        let by_form = || (0..mangled.len()).find(is_range).filter(|_| !from_r.contains_key(header));
        match columns.find(header).or(label).or_else(by_form).map(|column| places[column].replace(sheet.choose(place)))
        {
            Some(Some(first)) => {
                return Err(sheet.header_error(Some(place), format!("column {} has this name too", first + 1)));
            }
            Some(None) => {}
            None => others.push(place),
        }
    }
    let require = |(place, name): (Option<usize>, &&str)| place.ok_or_else(|| sheet.lacks(name, ""));
    let places = places.into_iter().zip(&columns.names).map(require).collect::<Result<Vec<_>>>()?;
    let labelled = label_columns(&sheet, rows, others)?;

    let mut matrix = vec![None; rows.names.len()];
    sheet.each(|line| {
        let Some(&first) = labelled.first() else { return Ok(()) };
        let row = rows.find(line.text(first));
        if let Some(&other) = labelled.iter().find(|&&place| rows.find(line.text(place)) != row) {
            return Err(line.error(other, format!("this or column {} could hold the labels of the rows", first + 1)));
        }
        let Some(row) = row else { return Ok(()) };
        let values = places.iter().map(|&place| line.get(place)).collect::<Result<Vec<f64>>>()?;
        matrix[row].replace(values).map_or(Ok(()), |_| Err(line.error(first, "an earlier row has this label too")))
    })?;
    let lacks = |name| sheet.header_error(labelled.first().copied(), format!("no row has the label `{name}`"));
    matrix.into_iter().zip(&rows.names).map(|(row, name)| row.ok_or_else(|| lacks(name))).collect()
}

/// The columns among `candidates` that hold the most distinct row labels. It is empty if none holds any.
fn label_columns(sheet: &Sheet, rows: &Labels<'_>, candidates: Vec<usize>) -> Result<Vec<usize>> {
    let mut found = vec![rustc_hash::FxHashSet::default(); candidates.len()];
    sheet.each(|line: &Line<'_>| {
        let present = candidates.iter().zip(&mut found).take_while(|(place, _)| **place < line.record.len());
        present.for_each(|(&place, found)| found.extend(rows.find(line.text(place))));
        Ok(())
    })?;
    let most = found.iter().map(|found| found.len()).max().filter(|&most| most > 0);
    Ok(candidates
        .into_iter()
        .zip(found)
        .filter(|(_, found)| Some(found.len()) == most)
        .map(|(place, _)| place)
        .collect())
}
