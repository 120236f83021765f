// A program that a test started, and what it has printed.

import { spawn } from 'node:child_process';
import { readFileSync } from 'node:fs';

import { Journal, eventually, within } from './wait.js';

export class Process {
  stdout = '';
  stderr = '';
  #output = new Journal();
  #exited;
  #closed;

  /** `options` go to `spawn`. With `keepStdout: false`, read `child.stdout` yourself. */
  constructor(program, args, { keepStdout = true, ...options }) {
    this.child = spawn(program, args, options);
    this.pid = this.child.pid;
    this.child.on('error', (error) => (this.stderr += error.message));
    // A program may end without reading its input.
    this.child.stdin?.on('error', () => {});
    for (const name of keepStdout ? ['stdout', 'stderr'] : ['stderr']) {
      this.child[name]?.setEncoding('utf8').on('data', (text) => {
        this[name] += text;
        this.#output.add(name);
      });
    }
    this.#closed = new Promise((resolve) => this.child.on('close', resolve));
    this.#exited = new Promise((resolve) => this.child.on('exit', resolve).on('error', resolve));
    this.#closed.then(() => this.#output.add('closed'));
  }

  /** Waits for `pattern` on either stream, and gives the match. */
  prints(pattern) {
    return this.#output.until(
      (seen) => {
        const match = this.stderr.match(pattern) ?? this.stdout.match(pattern);
        if (match || seen.at(-1) !== 'closed') return match;
        throw new Error(`Ended without printing ${pattern}: ${this}`);
      },
      () => `${pattern} from ${this}`,
    );
  }

  async finished() {
    await within(this.#closed, () => `the end of ${this}`);
    const { exitCode: code, signalCode: signal } = this.child;
    return { code, signal, stdout: this.stdout, stderr: this.stderr };
  }

  async stop(signal = 'SIGTERM') {
    this.child.kill(signal);
    await within(this.#exited, () => `the end of ${this}`);
  }

  kill() {
    return this.stop('SIGKILL');
  }

  toString() {
    return `${this.child.spawnargs.join(' ')}\n${this.stdout.slice(-2000)}${this.stderr.slice(-2000)}`;
  }
}

export function isRunning(pid) {
  try {
    process.kill(pid, 0);
    // In a container, nobody may ever collect an orphan that has ended.
    return process.platform !== 'linux' || !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, 'utf8'));
  } catch {
    return false;
  }
}

/** Waits for the end of a process that is not the test's own child. */
export const ended = (pid) => eventually(() => !isRunning(pid));
