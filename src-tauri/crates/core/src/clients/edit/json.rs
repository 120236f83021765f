//! Splices in JSON, with or without comments.

use std::ops::Range;

use anyhow::{Context, Result, bail, ensure};
use jsonc_parser::tokens::Token;
use jsonc_parser::{CollectOptions, ParseOptions, ast, parse_to_ast};
use serde::Serialize;
use serde_json::Value;
use serde_json::ser::{PrettyFormatter, Serializer};

use super::{Cut, Format, Scaffold, line_start, newline};
use crate::clients::syntax::{Syntax, nested, value_at};
use crate::config::jsonc::Document;

pub struct Json;

struct Object {
    /// What lies between the braces.
    inside: Range<usize>,
    members: Vec<Member>,
}

struct Member {
    name: String,
    range: Range<usize>,
    comma: Option<usize>,
}

impl Format for Json {
    fn add(&self, text: &mut String, path: &[&str], name: &str, value: &Value) -> Result<Scaffold> {
        let mut scaffold = Scaffold::default();
        if object_at(text, &[])?.is_none() {
            let newline = newline(text);
            let lead = if text.is_empty() || text.ends_with('\n') { "" } else { newline };
            scaffold.appended = format!("{lead}{{}}{newline}");
            text.push_str(&scaffold.appended);
        }
        let whole = [path, &[name]].concat();
        for depth in (0..=path.len()).rev() {
            let Some(object) = object_at(text, &path[..depth])? else { continue };
            scaffold.created = path.len() - depth;
            scaffold.blank = object.is_blank(text).then(|| text[object.inside.clone()].into());
            append(text, &object, whole[depth], &nested(&whole[depth + 1..], value.clone()))?;
            break;
        }
        Ok(scaffold)
    }

    fn replace(&self, text: &mut String, path: &[&str], name: &str, value: &Value) -> Result<()> {
        let whole = [path, &[name]].concat();
        let before = Syntax::Json.read(text)?;
        let document = Document::parse(text)?;
        document.apply(&whole, value_at(&before, &whole).unwrap_or(&Value::Null), value)?;
        *text = document.to_string();
        Ok(())
    }

    fn remove(&self, text: &mut String, path: &[&str], name: &str, of: &Scaffold) -> Result<()> {
        self.cut(text, path, name)?;
        let kept = path.len().saturating_sub(of.created);
        for depth in (kept..path.len()).rev() {
            if object_at(text, &path[..=depth])?.is_some_and(|object| object.is_blank(text)) {
                self.cut(text, &path[..depth], path[depth])?;
            }
        }
        let emptied = object_at(text, &path[..kept])?.filter(|object| object.is_blank(text));
        if let (Some(object), Some(blank)) = (emptied, &of.blank) {
            text.replace_range(object.inside, blank);
        }
        if text.ends_with(&of.appended) {
            text.truncate(text.len() - of.appended.len());
        }
        Ok(())
    }

    fn cut(&self, text: &mut String, path: &[&str], name: &str) -> Result<Vec<Cut>> {
        let mut cuts = Vec::new();
        // A key that stands twice would otherwise come back from its earlier place.
        while let Some(object) = object_at(text, path)?
            && let Some(index) = object.members.iter().rposition(|member| member.name == name)
        {
            let member = &object.members[index];
            let previous = object.members[..index].last();
            let gap = previous.map_or(object.inside.start, Member::end)..member.range.start;
            if index + 1 == object.members.len() {
                cut_last(text, member, previous, gap);
                continue;
            }
            let end = text.len() - text[member.end()..].trim_start().len();
            cuts.push(Cut {
                neighbour: previous.map(|previous| previous.name.clone()),
                gap: text[gap].into(),
                text: text.drain(member.range.start..end).collect(),
            });
        }
        Ok(cuts)
    }

    fn paste(&self, text: &mut String, path: &[&str], cut: &Cut) -> Result<()> {
        let object = object_at(text, path)?.context("its object has gone")?;
        let is_neighbour = |member: &&Member| Some(&member.name) == cut.neighbour.as_ref();
        let after =
            object.members.iter().rfind(is_neighbour).map_or(object.inside.start, Member::end);
        // The text ends in a comma, which strict JSON allows only before another member.
        ensure!(
            object.members.iter().any(|member| member.range.start >= after),
            "it would be last"
        );
        let rest = &text[after..];
        let rest = rest.strip_prefix(&cut.gap).unwrap_or_else(|| rest.trim_start());
        text.insert_str(text.len() - rest.len(), &cut.text);
        Ok(())
    }
}

impl Object {
    fn is_blank(&self, text: &str) -> bool {
        text[self.inside.clone()].trim().is_empty()
    }
}

impl Member {
    /// Where it ends, with its comma.
    fn end(&self) -> usize {
        self.comma.map_or(self.range.end, |comma| comma + 1)
    }
}

fn object_at(text: &str, path: &[&str]) -> Result<Option<Object>> {
    let collect = CollectOptions { tokens: true, ..CollectOptions::default() };
    let parsed = parse_to_ast(text, &collect, &ParseOptions::default())?;
    let Some(ast::Value::Object(root)) = &parsed.value else { return Ok(None) };
    let mut object = root;
    for &key in path {
        match object.properties.iter().rfind(|property| property.name.as_str() == key) {
            Some(ast::ObjectProp { value: ast::Value::Object(inner), .. }) => object = inner,
            Some(_) => bail!("\"{key}\" is not an object"),
            None => return Ok(None),
        }
    }
    let tokens = parsed.tokens.as_deref().unwrap_or_default();
    let member = |property: &ast::ObjectProp| {
        let range = jsonc_parser::common::Ranged::range(property);
        let next = tokens.get(tokens.partition_point(|token| token.range.start < range.end));
        Member {
            name: property.name.as_str().into(),
            range: range.start..range.end,
            comma: next.filter(|next| next.token == Token::Comma).map(|comma| comma.range.start),
        }
    };
    let inside = object.range.start + 1..object.range.end - 1;
    Ok(Some(Object { inside, members: object.properties.iter().map(member).collect() }))
}

/// Writes a member after the others, laid out as they are.
fn append(text: &mut String, object: &Object, name: &str, value: &Value) -> Result<()> {
    let (inside, newline) = (&text[object.inside.clone()], newline(text));
    let mut indents =
        text.lines().filter(|line| line.trim_start().starts_with('"')).map(indentation);
    let step = indents.find(|step| !step.is_empty()).unwrap_or("  ");
    let indent_at = |at| indentation(&text[line_start(text, at)..]);
    let outer = indent_at(object.inside.start);
    let last = object.members.last();
    let indent = match last {
        Some(last) if line_start(text, last.range.start) > object.inside.start => {
            indent_at(last.range.start).into()
        }
        _ => format!("{outer}{step}"),
    };
    let name = Value::from(name);
    let mut member = if object.is_blank(text) || inside.contains('\n') {
        format!("\n{name}: {}", pretty(value, step)?).replace('\n', &format!("{newline}{indent}"))
    } else {
        format!(" {name}: {value}")
    };
    if object.is_blank(text) {
        text.replace_range(object.inside.clone(), &format!("{member}{newline}{outer}"));
        return Ok(());
    }
    member.extend(last.and_then(|last| last.comma).map(|_| ','));
    text.insert_str(object.inside.start + inside.trim_end().len(), &member);
    if let Some(last) = last.filter(|last| last.comma.is_none()) {
        text.insert(last.range.end, ',');
    }
    Ok(())
}

/// Undoes `append`.
fn cut_last(text: &mut String, member: &Member, previous: Option<&Member>, gap: Range<usize>) {
    let before = text[gap.clone()].trim_end();
    let in_comment =
        !before.ends_with("*/") && before[line_start(before, before.len())..].contains("//");
    let ends_line = text[member.end()..].trim_start_matches([' ', '\t']).starts_with(['\r', '\n']);
    let start = if in_comment && !ends_line { gap.end } else { gap.start + before.len() };
    text.replace_range(start..member.end(), "");
    if let (None, Some(comma)) = (member.comma, previous.and_then(|previous| previous.comma)) {
        text.remove(comma);
    }
}

fn indentation(line: &str) -> &str {
    &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
}

fn pretty(value: &Value, step: &str) -> Result<String> {
    let formatter = PrettyFormatter::with_indent(step.as_bytes());
    let mut serializer = Serializer::with_formatter(Vec::new(), formatter);
    value.serialize(&mut serializer)?;
    Ok(String::from_utf8(serializer.into_inner())?)
}
