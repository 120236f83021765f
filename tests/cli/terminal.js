// `keyrack` in a real pseudo-terminal: a tmux server of the test's own, which ends with the sandbox.

import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { promisify } from 'node:util';

import { eventually, paths } from '../support/index.js';

// The shell outlives Ctrl-C, shows the exit code, and keeps the screen up.
const WRAPPER = 'trap : INT; "$@"; echo "[exit $?]"; read -r _';

export async function terminal(box, args, { env, cwd = '.', columns = 110, rows = 40 } = {}) {
  const socket = box.path(`tmux-${randomUUID().slice(0, 8)}`);
  box.spawn('tmux', ['-S', socket, '-f', '/dev/null', '-u', '-D'], { env });
  // With -N, a command never starts a server that the sandbox would not own.
  const tmux = async (...command) => {
    const options = { env: { ...box.env, ...env } };
    return (await promisify(execFile)('tmux', ['-S', socket, '-N', ...command], options)).stdout;
  };
  await eventually(() => tmux('show', '-s').catch(() => false));
  const size = ['-x', String(columns), '-y', String(rows)];
  const program = ['/bin/sh', '-c', WRAPPER, 'sh', paths.keyrack, ...args];
  await tmux('new-session', '-d', ...size, '-c', box.path(cwd), ...program);
  return new Terminal(tmux);
}

class Terminal {
  constructor(tmux) {
    this.tmux = tmux;
  }

  /** The text on the screen, with lines that the terminal wrapped joined up. */
  screen(...options) {
    return this.tmux('capture-pane', '-p', '-J', ...options);
  }

  /** Waits for `pattern` on the screen, and gives the match. */
  sees(pattern) {
    return this.#until((screen) => screen.match(pattern), `to see ${pattern}`);
  }

  noLongerSees(pattern) {
    return this.#until((screen) => !pattern.test(screen), `${pattern} to go`);
  }

  /** Keys by tmux's names: `Enter`, `Escape`, `C-c`, `j`. */
  press(...keys) {
    return this.tmux('send-keys', ...keys);
  }

  type(text) {
    return this.tmux('send-keys', '-l', '--', text);
  }

  async paste(text) {
    await this.tmux('set-buffer', '--', text);
    await this.tmux('paste-buffer', '-p');
  }

  /** Waits for the question, types the text and presses Enter. */
  async answer(question, text = '') {
    await this.sees(question);
    if (text) await this.type(text);
    await this.press('Enter');
  }

  /** Waits for the program to end with `code`, and gives the last screen. */
  async exits(code = 0) {
    const match = await this.sees(/\[exit (\d+)\]/);
    assert.equal(Number(match[1]), code, match.input);
    return match.input;
  }

  async #until(check, what) {
    let screen;
    try {
      return await eventually(async () => check((screen = await this.screen())));
    } catch (cause) {
      throw new Error(`Gave up waiting ${what}. The screen:\n${screen}`, { cause });
    }
  }
}
