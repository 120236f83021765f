//! The difference between two texts, in the unified format.

use std::time::{Duration, Instant};

use similar::algorithms::{Capture, Replace, myers};
use similar::udiff::UnifiedHunkHeader;

/// Past this the difference is coarser, but still right.
const PATIENCE: Duration = Duration::from_millis(100);

/// `context` unchanged lines stand around each change, and `show` may rewrite any line.
pub fn unified(before: &str, after: &str, context: usize, show: impl Fn(&str) -> String) -> String {
    let [old, new] = [before, after].map(|text| text.lines().collect::<Vec<_>>());
    // `TextDiff` would bring every other algorithm along, which is 700 kB of code.
    let mut edits = Replace::new(Capture::new());
    let deadline = Some(Instant::now() + PATIENCE);
    let Ok(()) = myers::diff_deadline(&mut edits, &old, 0..old.len(), &new, 0..new.len(), deadline);
    let mut text = String::new();
    for hunk in edits.into_inner().into_grouped_ops(context) {
        text += &format!("{}\n", UnifiedHunkHeader::new(&hunk));
        for change in hunk.iter().flat_map(|edit| edit.iter_changes(&old, &new)) {
            text += &format!("{}{}\n", change.tag(), show(change.value()));
        }
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn changes_stand_in_hunks_with_their_context() {
        let shown = unified("a\nb\nc\nd\ne\nf\n", "a\nB\nc\nd\ne\nf\ng\n", 1, str::to_owned);
        assert_eq!(shown, "@@ -1,3 +1,3 @@\n a\n-b\n+B\n c\n@@ -6 +6,2 @@\n f\n+g\n");
    }
}
