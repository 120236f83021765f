# shellcheck shell=bash disable=SC2034
# Shared by the scripts in this folder.

# Programs that only development needs, shared by all checkouts. tests/support/paths.js agrees.
tools=${XDG_CACHE_HOME:-$HOME/.cache}/keyrack-dev
target=${CARGO_TARGET_DIR:-$PWD/target}

has() { command -v "$1" >/dev/null; }

step() { printf '\n== %s (%ss)\n' "$1" "$SECONDS" >&2; }

fail() {
  echo "$1" >&2
  exit 1
}

install_modules() {
  [[ $1/node_modules/.package-lock.json -nt $1/package-lock.json ]] || npm ci --prefix "$1"
}

# Selects the whole workspace, so that every script shares one build of the dependencies.
build_programs() {
  local profile=$1
  shift
  cargo build --locked --workspace --profile "$profile" "${@/#/--bin=}"
}
