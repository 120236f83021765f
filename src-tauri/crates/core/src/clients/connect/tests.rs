use std::path::Path;

use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use serde_json::{Value, json};

use super::record::Record;
use super::{diff, plan};
use crate::clients::edit::Editor;
use crate::clients::syntax::{Syntax, value_at};

const KEY: &[&str] = &["mcp", "servers"];
const NAMES: [&str; 4] = ["work", "home", "a.b c", "日本"];
/// What a person or a client might do to the rest of the file.
const EDITS: [(&str, &str); 4] =
    [("", ""), ("dark", "solarized light"), ("a remark", "another one"), ("steady", "changed")];

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn disconnecting_gives_back_the_json_and_keeps_other_edits(
        text in saved(json_file()),
        taken in subsequence(&NAMES[..], 0..=4),
        edit in select(&EDITS[..]),
    ) {
        round_trip(Syntax::Json, &text, &taken, edit);
    }

    #[test]
    fn disconnecting_gives_back_the_toml_and_keeps_other_edits(
        text in saved(toml_file()),
        taken in subsequence(&NAMES[..], 0..=4),
        edit in select(&EDITS[..]),
    ) {
        round_trip(Syntax::Toml, &text, &taken, edit);
    }

    #[test]
    fn entries_come_back_after_the_client_has_rewritten_its_file(
        text in json_file(),
        taken in subsequence(&NAMES[..], 0..=4),
    ) {
        let (connected, record) = connect(Syntax::Json, &text, &taken);
        let mut rewritten = Syntax::Json.read(&connected).unwrap();
        rewritten["mcp"]["servers"]["added"] = json!({ "command": "new" });
        rewritten.sort_all_objects();
        let undone = disconnect(Syntax::Json, &rewritten.to_string(), &record);

        let mut expected = Syntax::Json.read(&text).unwrap();
        expected["mcp"]["servers"]["added"] = json!({ "command": "new" });
        prop_assert_eq!(Syntax::Json.read(&undone).unwrap(), expected);
    }
}

#[test]
fn strict_json_stays_strict_and_keeps_its_layout() {
    let text = "{\r\n\t\"mcp\": {\r\n\t\t\"servers\": {\r\n\t\t\t\"work\": {}\r\n\t\t}\r\n\t}\r\n}";
    let (connected, _) = connect(Syntax::Json, text, &[]);
    let added = "{},\r\n\t\t\t\"keyrack\": {\r\n\t\t\t\t\"command\": \"keyrack\"\r\n\t\t\t}";
    assert_eq!(connected, text.replace("{}", added));
}

#[test]
fn a_table_added_after_ours_stays() {
    let (connected, record) = connect(Syntax::Toml, "[mcp.servers.work]\na = 1", &[]);
    let undone = disconnect(Syntax::Toml, &format!("{connected}\n[later]\nb = 2\n"), &record);
    assert_eq!(undone, "[mcp.servers.work]\na = 1\n\n[later]\nb = 2\n");
}

#[test]
fn a_toml_entry_without_a_table_of_its_own_is_left_in() {
    let text = "[mcp.servers]\nwork = { command = \"a\" }\n";
    let (connected, record) = connect(Syntax::Toml, text, &["work"]);
    assert!(connected.starts_with(text) && record.taken.is_empty());
}

#[test]
fn a_diff_shows_what_runs_and_hides_everything_that_could_be_secret() {
    let before = r#"{"s": {"command": "npx", "args": ["db", "--token", "hunter2"], /* hunter3 */
        "url": "https://u:hunter4@example.com/?k=hunter5", "env": {"ANY": "hunter6", "N": "8"}}}"#;
    let shown = diff::masked(Path::new("mcp.json"), before, "{}");
    assert!(!shown.contains("hunter"), "{shown}");
    assert!(shown.contains(r#""command": "npx", "args": ["db", "--token", "•••"]"#), "{shown}");
    assert!(shown.contains(r#"{"ANY": "•••", "N": "8"}"#), "{shown}");
}

fn round_trip(syntax: Syntax, text: &str, taken: &[&str], (from, to): (&str, &str)) {
    let (connected, record) = connect(syntax, text, taken);
    let document = syntax.read(&connected).unwrap();
    let listed = value_at(&document, KEY).unwrap();
    assert_eq!(listed["keyrack"], ours());
    assert!(taken.iter().all(|name| listed.get(name).is_none()), "{connected}");
    assert_eq!(connect(syntax, &connected, taken).0, connected);
    if serde_json::from_str::<Value>(text).is_ok() {
        serde_json::from_str::<Value>(&connected).unwrap();
    }
    let undone = disconnect(syntax, &connected.replace(from, to), &record);
    assert_eq!(undone, text.replace(from, to));
}

fn connect(syntax: Syntax, text: &str, taken: &[&str]) -> (String, Record) {
    let (editor, mut record) = (Editor::new(syntax, KEY, text).unwrap(), Record::default());
    let taken: Vec<_> = taken.iter().map(|&name| name.into()).collect();
    (plan::connect(editor, &mut record, &ours(), &taken).unwrap(), record)
}

fn disconnect(syntax: Syntax, text: &str, record: &Record) -> String {
    plan::disconnect(Editor::new(syntax, KEY, text).unwrap(), record, true).unwrap().0
}

fn ours() -> Value {
    json!({ "command": "keyrack" })
}

/// With or without a byte-order mark, CRLF and a final newline.
fn saved(text: impl Strategy<Value = String>) -> impl Strategy<Value = String> {
    (text, any::<[bool; 3]>()).prop_map(|(text, [bom, crlf, trimmed])| {
        let text = if trimmed { text.trim_end() } else { &text };
        let text = if crlf { text.replace('\n', "\r\n") } else { text.into() };
        if bom { format!("\u{feff}{text}") } else { text }
    })
}

fn json_file() -> impl Strategy<Value = String> {
    let entry =
        || select(&["{}", "{ \"command\": \"x\" }", "{\n  // inside\n  \"url\": \"//}\",\n}"][..]);
    let mut servers: Vec<_> =
        NAMES.iter().map(|name| member(name, entry().prop_map_into())).collect();
    servers.push(member("kept", Just("{\"command\": \"steady\"}".into())));
    let theme = || member("theme", Just("\"dark\"".into()));
    let mcp = object(vec![member("servers", object(servers)), theme()]);
    let root =
        prop_oneof![9 => object(vec![member("mcp", mcp), theme()]), 1 => Just(String::new())];
    (filler(), root, filler()).prop_map(|(before, root, after)| format!("{before}{root}{after}"))
}

fn filler() -> impl Strategy<Value = &'static str> {
    select(
        &[
            "",
            "",
            " ",
            "\n",
            "\n\n",
            "\n\t",
            "\n    ",
            " // note\n  ",
            "/* {, // */",
            "\n// \"x\": {},\n",
        ][..],
    )
}

fn member(name: &str, value: impl Strategy<Value = String> + 'static) -> BoxedStrategy<String> {
    let name = json!(name);
    let text = move |(before, value, after)| format!("{before}{name}: {value}{after}");
    (filler(), value, filler()).prop_map(text).boxed()
}

/// Holds most of the members, in any order.
fn object(members: Vec<BoxedStrategy<String>>) -> impl Strategy<Value = String> {
    (most_of(members), any::<bool>(), filler()).prop_map(|(members, trailing, end)| {
        let comma = if trailing && !members.is_empty() { "," } else { "" };
        format!("{{{}{comma}{end}}}", members.join(","))
    })
}

fn most_of(parts: Vec<BoxedStrategy<String>>) -> impl Strategy<Value = Vec<String>> {
    let parts: Vec<_> = parts.into_iter().map(|part| prop::option::weighted(0.75, part)).collect();
    parts.prop_map(|parts| parts.into_iter().flatten().collect::<Vec<_>>()).prop_shuffle()
}

fn toml_file() -> impl Strategy<Value = String> {
    let filler =
        || select(&["", "\n", "\n\n", "  \n", "# note\n", "\n# [mcp.servers.old]\n\n"][..]);
    let table = |header: String, bodies: &'static [&'static str]| {
        let text = move |(before, body)| format!("{before}[{header}]{body}\n");
        (filler(), select(bodies)).prop_map(text).boxed()
    };
    let mut tables = vec![
        table("ui".into(), &["\ntheme = 'dark' # a remark"]),
        table("mcp.servers.kept".into(), &["\ncommand = 'steady'"]),
        table("[profiles]".into(), &["\ntext = '''\n[mcp.servers.work]\n'''"]),
    ];
    for name in NAMES {
        let bodies = &[" # note\n  command = 'x'", "\nargs = [\n  'a', # one\n]\n\nhttp.a = 1"];
        tables.push(table(format!("mcp.servers.\"{name}\""), bodies));
        tables.push(table(format!(" mcp . servers . '{name}' . env "), &["", "\nKEY = 'k'"]));
    }
    (select(&["", "model = 'dark'\n"][..]), most_of(tables), filler())
        .prop_map(|(top, tables, end)| format!("{top}{}{end}", tables.concat()))
}
