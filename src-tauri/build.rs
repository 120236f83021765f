//! Builds the page that the program embeds, so that `cargo install` needs no other step.

use std::path::Path;
use std::process::Command;
use std::time::SystemTime;

const UI: &str = "../ui";
const SOURCES: &[&str] =
    &["src", "index.html", "package-lock.json", "svelte.config.js", "vite.config.ts"];

fn main() {
    for source in SOURCES {
        println!("cargo:rerun-if-changed={UI}/{source}");
    }
    if modified("node_modules/.package-lock.json") < modified("package-lock.json") {
        npm(&["ci", "--include=dev", "--ignore-scripts"]);
    }
    npm(&["run", "build"]);
    tauri_build::build();
}

fn modified(file: &str) -> Option<SystemTime> {
    Path::new(UI).join(file).metadata().ok()?.modified().ok()
}

#[expect(clippy::disallowed_methods, reason = "a build script cannot use the core")]
fn npm(args: &[&str]) {
    let program = if cfg!(windows) { "npm.cmd" } else { "npm" };
    let status =
        Command::new(program).args(args).current_dir(UI).status().unwrap_or_else(|error| {
            panic!(
                "Cannot run npm, which builds the window: {error}. Install Node.js 20.19 or newer"
            )
        });
    assert!(status.success(), "`npm {}` failed in ui/", args.join(" "));
}
