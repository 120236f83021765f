// Mock servers of every kind behind one host, and the things that go wrong with them.

import { setTimeout as sleep } from 'node:timers/promises';

import { mockServer, sandbox } from '../support/index.js';

const KINDS = [
  ['stdio', 'legacy'],
  ['http', 'legacy'],
  ['ws', 'legacy'],
  ['sse', 'legacy'],
  ['http', 'modern'],
  ['stdio', 'modern'],
  ['http', 'legacy'],
  ['ws', 'legacy'],
  ['sse', 'legacy'],
  ['http', 'modern'],
];
const CALL_TIMEOUT_S = 1;

export class Fleet {
  servers = [];
  /** The servers that ran each call, by its token. */
  runs = new Map();
  /** How long each failure took to show in the status, in milliseconds. */
  detections = [];

  static async start(t, count) {
    const fleet = new Fleet();
    for (let index = 0; index < count; index++) await fleet.#add(t, index);
    const preferences = { retryFirst: 0.05, retryLongest: 0.5 };
    const settings = { permissions: { allow: ['mcp__*'] }, preferences };
    fleet.box = await sandbox(t, { settings });
    fleet.#save();
    fleet.link = await fleet.box.serve();
    await Promise.all(fleet.servers.map(({ name }) => fleet.link.status(name)));
    return fleet;
  }

  /** Each leaves the server connected again. */
  faults = {
    kill: async (server) => {
      if (server.transport !== 'stdio') return this.faults.outage(server);
      const { pid } = server.mock.peers.all.findLast(({ open }) => open);
      await this.#shows(server, () => process.kill(pid, 'SIGKILL'));
      // A server that keeps crashing is given up on, until a person steps in.
      const ends = ['connected', 'failed'];
      await this.link.until(() => ends.includes(this.link.server(server.name).status));
      if (this.link.server(server.name).status === 'failed') await this.faults.reconnect(server);
    },
    outage: async (server) => {
      if (server.transport === 'stdio') return this.faults.kill(server);
      await this.#shows(server, async () => {
        await server.mock.web.stop();
        // Over HTTP, only a request can tell an outage from a stream that has ended.
        if (server.transport === 'http') await this.link.call(server.tool).catch(() => {});
      });
      await server.mock.web.start();
      await this.link.status(server.name);
    },
    forget: async (server) => {
      if (server.transport === 'http') server.mock.sessions.clear();
      await this.faults.stall(server, 100);
    },
    stall: async (server, milliseconds = 1500 * CALL_TIMEOUT_S) => {
      server.stall = sleep(milliseconds);
      await server.stall;
      await this.link.status(server.name);
    },
    reconnect: async ({ name }) => {
      await this.link.send('Reconnect', { server: name });
      await this.link.status(name);
    },
    reconfigure: async (server) => {
      const restarted = this.#leaves(server);
      server.entry[server.transport === 'stdio' ? 'env' : 'headers'] = {
        EDIT: `${++server.edits}`,
      };
      this.#save();
      await restarted;
      await this.link.status(server.name);
    },
    switchOff: (server) => this.#replace(server, { ...server.entry, disabled: true }),
    remove: (server) => this.#replace(server, undefined),
  };

  async #add(t, index) {
    const [transport, era] = KINDS[index % KINDS.length];
    const name = `s${index}`;
    const server = { name, transport, tool: `mcp__${name}__echo`, edits: 0 };
    const echo = async ({ token, delay = 0 }) => {
      if (token) this.runs.set(token, [...(this.runs.get(token) ?? []), name]);
      await Promise.all([server.stall, sleep(delay)]);
      return `${name} ${token}`;
    };
    server.mock = await mockServer(t, { era, tools: { echo } });
    server.entry = { ...server.mock[transport], timeout: CALL_TIMEOUT_S };
    this.servers.push(server);
  }

  #save() {
    this.box.writeServers(Object.fromEntries(this.servers.map(({ name, entry }) => [name, entry])));
  }

  async #replace(server, entry) {
    const [former, gone] = [server.entry, this.#leaves(server)];
    server.entry = entry;
    this.#save();
    await gone;
    server.entry = former;
    this.#save();
    await this.link.status(server.name);
  }

  async #shows(server, fail) {
    const [shown, since] = [this.#leaves(server), performance.now()];
    await fail();
    await shown;
    this.detections.push(performance.now() - since);
  }

  #leaves({ name }) {
    return this.link.until(() => this.link.server(name)?.status !== 'connected', `${name} to go`);
  }
}
