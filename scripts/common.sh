# shellcheck shell=bash
# Shared by the scripts in this folder.

# Programs that only development needs, shared by all checkouts. tests/support/paths.js agrees.
# shellcheck disable=SC2034
tools=${XDG_CACHE_HOME:-$HOME/.cache}/keyrack-dev

has() { command -v "$1" >/dev/null; }

step() { printf '\n== %s (%ss)\n' "$1" "$SECONDS" >&2; }

fail() {
  echo "$1" >&2
  exit 1
}
