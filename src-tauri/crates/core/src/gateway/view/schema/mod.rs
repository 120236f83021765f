//! Judges tools one at a time, since many clients reject a whole list over one awkward schema.

mod strict;
#[cfg(test)]
mod tests;

use serde_json::{Map, Value, json};

use crate::wire::headers::Marks;
use crate::wire::{Json, Object};

const TYPES: [&str; 7] = ["object", "array", "string", "number", "integer", "boolean", "null"];
/// Keywords whose value is an object of schemas.
const NAMED: [&str; 5] =
    ["properties", "patternProperties", "dependentSchemas", "$defs", "definitions"];
/// Keywords whose value is a schema or a list of them.
#[rustfmt::skip]
const NESTED: [&str; 14] = [
    "allOf", "anyOf", "oneOf", "not", "if", "then", "else", "items", "prefixItems", "contains",
    "additionalProperties", "propertyNames", "unevaluatedItems", "unevaluatedProperties",
];

/// What a client can take.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Reader {
    pub strict: bool,
    pub modern: bool,
}

/// Why no client can be offered a tool with this definition.
pub fn withheld(tool: &Object) -> Option<String> {
    repair_input(tool.read("inputSchema").unwrap_or_default(), Reader::default()).err()
}

/// The definition, repaired only where it must be, or why it cannot be.
pub fn judge(definition: &Json, reader: Reader) -> Result<Object, String> {
    let mut tool = definition.object().ok_or("its definition is not an object")?;
    let optional = [
        ("title", '"'),
        ("description", '"'),
        ("annotations", '{'),
        ("_meta", '{'),
        ("icons", '['),
    ];
    for (key, opening) in optional {
        if tool.get(key).is_some_and(|value| !value.text().starts_with(opening)) {
            tool.remove(key);
        }
    }
    let input = tool.read("inputSchema").unwrap_or(Value::Null);
    let mut repaired = repair_input(input.clone(), reader)?;
    // A modern HTTP client must drop a tool whose header marks break the rules.
    if reader.modern && Marks::of(definition).is_err() {
        remove_marks(&mut repaired);
    }
    if repaired != input {
        tool.set("inputSchema", Json::of(&repaired));
    }
    // A tool works without an output schema, so one that a client would choke on is left out.
    if tool.read("outputSchema").is_some_and(|output| !is_usable_output(&output, reader)) {
        tool.remove("outputSchema");
    }
    Ok(tool)
}

fn repair_input(input: Value, reader: Reader) -> Result<Value, String> {
    let mut schema = match input {
        Value::Null | Value::Bool(true) => Map::new(),
        Value::Object(schema) => schema,
        _ => return Err("its input schema is not an object".into()),
    };
    let takes_objects = match schema.insert("type".into(), json!("object")) {
        Some(Value::Array(types)) => types.contains(&json!("object")),
        Some(single) => single == "object",
        None => true,
    };
    if !takes_objects {
        return Err("its input schema does not describe an object".into());
    }
    schema.retain(|key, value| match key.as_str() {
        "properties" => value.is_object(),
        "required" => is_list_of_names(value),
        _ => true,
    });
    // The official TypeScript client takes only an object as a property's schema.
    let properties = schema.get_mut("properties").and_then(Value::as_object_mut);
    properties.into_iter().flat_map(Map::values_mut).for_each(make_object);
    let schema = Value::Object(schema);
    let is_dangling = |link: &&str| link.starts_with('#') && resolve(&schema, link).is_none();
    if let Some(link) = all_within(&schema).into_iter().filter_map(reference).find(is_dangling) {
        return Err(format!("its input schema refers to {link}, which it does not define"));
    }
    if reader.strict { strict::simplify(schema) } else { Ok(schema) }
}

fn is_usable_output(schema: &Value, reader: Reader) -> bool {
    let properties = schema["properties"].as_object().into_iter().flat_map(Map::values);
    let suits_legacy = schema["type"] == "object" && properties.into_iter().all(Value::is_object);
    let is_sound = |part: &Value| {
        is_well_formed(part) && reference(part).is_none_or(|link| resolve(schema, link).is_some())
    };
    schema.is_object()
        && (reader.modern || suits_legacy)
        && all_within(schema).into_iter().all(is_sound)
}

fn is_well_formed(schema: &Value) -> bool {
    let is_type = |name: &Value| name.as_str().is_some_and(|name| TYPES.contains(&name));
    let Some(keywords) = schema.as_object() else { return schema.is_boolean() };
    keywords.iter().all(|(keyword, value)| match keyword.as_str() {
        "type" => value.as_array().map_or_else(|| is_type(value), |all| all.iter().all(is_type)),
        "required" => is_list_of_names(value),
        "enum" => value.as_array().is_some_and(|values| !values.is_empty()),
        "allOf" | "anyOf" | "oneOf" => value.is_array(),
        "minimum" | "maximum" | "exclusiveMinimum" | "exclusiveMaximum" => value.is_number(),
        "pattern" | "format" | "$ref" => value.is_string(),
        other => !NAMED.contains(&other) || value.is_object(),
    })
}

fn is_list_of_names(value: &Value) -> bool {
    value.as_array().is_some_and(|names| names.iter().all(Value::is_string))
}

fn remove_marks(schema: &mut Value) {
    if let Some(keywords) = schema.as_object_mut() {
        keywords.shift_remove("x-mcp-header");
        for_each_part(keywords, |_, part| remove_marks(part));
    }
}

fn make_object(schema: &mut Value) {
    match schema {
        Value::Object(_) => {}
        Value::Bool(false) => *schema = json!({ "not": {} }),
        _ => *schema = json!({}),
    }
}

fn reference(schema: &Value) -> Option<&str> {
    schema["$ref"].as_str()
}

/// Follows a reference within the schema. Nothing is ever fetched.
fn resolve<'a>(root: &'a Value, link: &str) -> Option<&'a Value> {
    // Form decoding is percent decoding, once its own separators are escaped.
    let escaped = link.strip_prefix('#')?.replace('+', "%2B").replace('&', "%26");
    let (_, fragment) =
        url::form_urlencoded::parse(format!("={escaped}").as_bytes()).into_owned().next()?;
    let is_anchor = |part: &&Value| part["$anchor"] == fragment || part["$id"] == link;
    root.pointer(&fragment).or_else(|| all_within(root).into_iter().find(is_anchor))
}

/// The schema and all those inside it, but no look-alike in a default or an example.
fn all_within(schema: &Value) -> Vec<&Value> {
    let mut all = vec![schema];
    let mut next = 0;
    while let Some(&parent) = all.get(next) {
        for (keyword, value) in parent.as_object().into_iter().flatten() {
            match value {
                Value::Object(named) if NAMED.contains(&&**keyword) => all.extend(named.values()),
                _ if !NESTED.contains(&&**keyword) => {}
                Value::Array(list) => all.extend(list),
                single => all.push(single),
            }
        }
        next += 1;
    }
    all
}

fn for_each_part(schema: &mut Map<String, Value>, mut visit: impl FnMut(&str, &mut Value)) {
    for (keyword, value) in schema {
        match value {
            Value::Object(named) if NAMED.contains(&&**keyword) => {
                named.values_mut().for_each(|part| visit(keyword, part));
            }
            _ if !NESTED.contains(&&**keyword) => {}
            Value::Array(list) => list.iter_mut().for_each(|part| visit(keyword, part)),
            single => visit(keyword, single),
        }
    }
}
