// A front end's connection to the host: commands out, replies and events in.

import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { connect } from 'node:net';
import { join } from 'node:path';

import { eachLine } from './lines.js';
import { paths } from './paths.js';
import { Journal, deferred, within } from './wait.js';

const [, VERSION] = readFileSync(join(paths.root, 'Cargo.toml'), 'utf8').match(
  /^version = "(.+)"/m,
);

export class Link {
  /** The host's state, kept current. The role `command` has none. */
  snapshot;
  /** Every event, as `{type, data}`. */
  events = new Journal();
  #socket;
  #greeted = deferred();
  #closed = deferred();
  #replies = new Map();
  #lastId = 0;

  /** Only the roles `panel` and `window` are asked for approvals. */
  static async open(path, options = {}) {
    const { role = 'follower', folder = null, variables = {}, version = VERSION } = options;
    const socket = connect(path);
    await once(socket, 'connect');
    const link = new Link(socket);
    socket.write(`${JSON.stringify({ version, role, caller: { folder, variables } })}\n`);
    await within(link.#greeted.promise, "the host's greeting");
    if (role !== 'command') await link.events.find(({ type }) => type === 'snapshot');
    return link;
  }

  constructor(socket) {
    this.#socket = socket;
    eachLine(socket, (line) => this.#receive(JSON.parse(line)));
    // An error is followed by `close`.
    socket.on('error', () => {});
    socket.on('close', () => {
      const gone = hostError({ code: 'host-gone', message: 'The host closed the connection' });
      for (const waiter of [this.#greeted, ...this.#replies.values()]) waiter.reject(gone);
      this.#closed.resolve();
    });
  }

  /** Gives the command's reply, or throws an error with the host's `code` and `message`. */
  async send(command, params = {}) {
    if (this.#socket.destroyed)
      throw hostError({ code: 'host-gone', message: 'The link is closed' });
    const id = ++this.#lastId;
    const reply = deferred();
    this.#replies.set(id, reply);
    this.#socket.write(`${JSON.stringify({ id, command, params })}\n`);
    const { ok, error } = await within(reply.promise, `the reply to ${command}`);
    if (error) throw hostError(error);
    return ok;
  }

  /** Calls a tool by its full name, answering "Allow once", and gives the parsed result. */
  async call(tool, args = {}, params = {}) {
    const call = { tool, arguments: JSON.stringify(args), answer: 'once', asksItself: false };
    return JSON.parse((await this.send('CallTool', { ...call, ...params })).json);
  }

  /** Waits until `check(snapshot)` gives something truthy, and gives that. */
  until(check, what = check) {
    const explain = () => `${what}\nSnapshot: ${JSON.stringify(this.snapshot).slice(0, 4000)}`;
    return this.events.until(() => check(this.snapshot), explain);
  }

  /** A server's view, by id or else by name. */
  server(key) {
    const { servers } = this.snapshot;
    return servers.find(({ id }) => id === key) ?? servers.find(({ name }) => name === key);
  }

  /** Waits until a server has a status, and gives its view. */
  status(key, status = 'connected') {
    const check = () => this.server(key)?.status === status && this.server(key);
    return this.until(check, `${key} to be ${status}`);
  }

  /** Waits for a problem whose message matches, and gives it. */
  problem(pattern) {
    const check = ({ problems }) => problems.find(({ message }) => pattern.test(message));
    return this.until(check, `a problem like ${pattern}`);
  }

  /** Stops reading, as a frozen program would. */
  pause() {
    this.#socket.pause();
  }

  resume() {
    this.#socket.resume();
  }

  closed() {
    return within(this.#closed.promise, 'the host to close the link');
  }

  close() {
    this.#socket.destroy();
  }

  #receive(message) {
    if (message.event) {
      this.snapshot = apply(this.snapshot, message.event);
      this.events.add(message.event);
    } else if ('id' in message) {
      this.#replies.get(message.id).resolve(message);
      this.#replies.delete(message.id);
    } else {
      this.#greeted.resolve();
    }
  }
}

function hostError({ code, message }) {
  return Object.assign(new Error(message), { code });
}

function apply(snapshot, { type, data }) {
  const without = (id) => snapshot.servers.filter((server) => server.id !== id);
  const byId = (a, b) => (a.id < b.id ? -1 : 1);
  if (type === 'snapshot') return data;
  if (type === 'server') return { ...snapshot, servers: [...without(data.id), data].sort(byId) };
  if (type === 'serverRemoved') return { ...snapshot, servers: without(data) };
  return type in snapshot ? { ...snapshot, [type]: data } : snapshot;
}
