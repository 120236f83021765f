//! Splices in TOML, a whole `[table]` at a time.

use std::ops::Range;

use anyhow::{Context, Result};
use serde_json::Value;
use toml_edit::{Document, Item, Key, Table};

use super::{Cut, Format, Scaffold, line_start, newline};

pub struct Toml;

/// The lines from a table's header to its last value.
struct Section {
    header: String,
    lines: Range<usize>,
}

impl Format for Toml {
    fn add(&self, text: &mut String, path: &[&str], name: &str, value: &Value) -> Result<Scaffold> {
        let blank_lines = usize::from(!text.is_empty()) + usize::from(ends_mid_line(text));
        let appended = newline(text).repeat(blank_lines);
        let table = render(&header(path, name), value, newline(text))?;
        text.extend([appended.as_str(), &table]);
        Ok(Scaffold { appended, ..Scaffold::default() })
    }

    fn replace(&self, text: &mut String, path: &[&str], name: &str, value: &Value) -> Result<()> {
        let header = header(path, name);
        let table = render(&header, value, newline(text))?;
        let own: Vec<_> = sections(text)?.into_iter().filter(|it| it.is_under(&header)).collect();
        for (index, section) in own.into_iter().enumerate().rev() {
            text.replace_range(section.lines, if index == 0 { &table } else { "" });
        }
        Ok(())
    }

    fn remove(&self, text: &mut String, path: &[&str], name: &str, of: &Scaffold) -> Result<()> {
        let cuts = self.cut(text, path, name)?;
        let was_last = cuts.last().is_some_and(|cut| cut.neighbour.is_none());
        let Some(gap) = cuts.last().map(|cut| &cut.gap).filter(|_| was_last) else { return Ok(()) };
        let end = text.len() - gap.len();
        if let Some(kept) = text[..end].strip_suffix(&of.appended)
            && (gap.is_empty() || !ends_mid_line(kept))
        {
            text.replace_range(kept.len()..end, "");
        }
        Ok(())
    }

    fn cut(&self, text: &mut String, path: &[&str], name: &str) -> Result<Vec<Cut>> {
        let header = header(path, name);
        let mut cuts = Vec::new();
        loop {
            let sections = sections(text)?;
            let Some(index) = sections.iter().rposition(|it| it.is_under(&header)) else {
                return Ok(cuts);
            };
            let (lines, next) = (&sections[index].lines, sections.get(index + 1));
            let between = &text[lines.end..next.map_or(text.len(), |next| next.lines.start)];
            // The blank lines that part it from the next table go with it.
            let gap = match next {
                Some(_) => {
                    &between[line_start(between, between.len() - between.trim_start().len())..]
                }
                None => between,
            };
            let end = lines.end + between.len() - gap.len();
            cuts.push(Cut {
                neighbour: next.map(|next| next.header.clone()),
                gap: gap.into(),
                text: text.drain(lines.start..end).collect(),
            });
        }
    }

    fn paste(&self, text: &mut String, _path: &[&str], cut: &Cut) -> Result<()> {
        let is_neighbour = |section: &Section| Some(&section.header) == cut.neighbour.as_ref();
        let next = sections(text)?.into_iter().find(is_neighbour).context("its place has gone")?;
        let before = &text[..next.lines.start];
        let kept = before.strip_suffix(&cut.gap).filter(|kept| !ends_mid_line(kept));
        text.insert_str(kept.unwrap_or(before).len(), &cut.text);
        Ok(())
    }
}

impl Section {
    fn is_under(&self, header: &str) -> bool {
        self.header
            .strip_prefix(header)
            .is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
    }
}

fn header(path: &[&str], name: &str) -> String {
    let keys = path.iter().chain([&name]).map(|&key| Key::new(key).to_string());
    keys.collect::<Vec<_>>().join(".")
}

fn render(header: &str, value: &Value, newline: &str) -> Result<String> {
    Ok(format!("[{header}]\n{}", toml_edit::ser::to_string(value)?).replace('\n', newline))
}

fn ends_mid_line(text: &str) -> bool {
    !text.is_empty() && !text.ends_with('\n')
}

fn sections(text: &str) -> Result<Vec<Section>> {
    let mut found = Vec::new();
    collect(text, Document::parse(text)?.as_table(), &[], &mut found);
    found.sort_by_key(|section| section.lines.start);
    Ok(found)
}

fn collect(text: &str, parent: &Table, path: &[&str], found: &mut Vec<Section>) {
    for (key, item) in parent {
        let tables = match item {
            Item::Table(table) => vec![table],
            Item::ArrayOfTables(tables) => tables.iter().collect(),
            _ => continue,
        };
        for table in tables {
            if let Some(span) = table.span().filter(|_| !table.is_implicit() && !table.is_dotted())
            {
                let values = table.get_values().into_iter().filter_map(|(_, value)| value.span());
                let last = values.map(|value| value.end).fold(span.end, usize::max);
                let end = text[last..].find('\n').map_or(text.len(), |end| last + end + 1);
                let lines = line_start(text, span.start)..end;
                found.push(Section { header: header(path, key), lines });
            }
            collect(text, table, &[path, &[key]].concat(), found);
        }
    }
}
