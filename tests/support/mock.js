// A scriptable MCP server that runs inside the test's process, on all four transports at once.

import { serveTransports } from './mock-transports.js';
import { LEGACY, META, MODERN, Pending, Raw, RpcError, answer, frame, resultOf } from './rpc.js';
import { Journal, never } from './wait.js';

const CACHED = /\/list$|^server\/discover$|^resources\/read$/;
const SERVER_INFO = { name: 'mock', version: '1.0.0' };

/**
 * Gives a mock whose `stdio`, `http`, `sse` and `ws` are entries for `mcp.json`.
 *
 * - `era`: `legacy` or `modern`. `version` picks another legacy revision.
 * - `tools`: `{name: run}` or `{name: {run, description, …}}`. `run(args, call)` gives text, a
 *   result or `raw(json)`, or throws an `RpcError`. The default is one tool, `echo`.
 * - `methods`: `{method: (params, call) => result}` adds or replaces any method.
 * - `capabilities`, `instructions`: what the server says of itself.
 * - `intercept(request, response, message)`: sees each HTTP request first, and takes it over by
 *   answering it or returning `true`.
 */
export async function mockServer(t, options = {}) {
  const mock = new Mock(options);
  return Object.assign(mock, await serveTransports(t, mock));
}

/** `count` tools or entries, named `prefix` and a number, that are all `value`. */
export const numbered = (prefix, count, value = {}) =>
  Object.fromEntries(Array.from({ length: count }, (_, index) => [prefix + index, value]));

class Mock {
  /** Each message as it came, plus its `text`, its `peer` and, over HTTP, its `headers`. */
  received = new Journal();
  /** Each connection or session. A stdio one has `pid`, `cwd`, `env`, `args`, `stderr`, `exit`. */
  peers = new Journal();
  #pending = new Pending();
  #listeners = new Set();

  constructor({ era = 'legacy', tools = { echo: ({ text }) => text ?? '' }, ...options }) {
    this.modern = era === 'modern';
    this.version = options.version ?? (this.modern ? MODERN : LEGACY);
    this.tools = tools;
    this.intercept = options.intercept;
    this.methods = { ...this.#standardMethods(options), ...options.methods };
  }

  /** The params of each message of one method, so far. */
  seen(method) {
    return this.received.all.filter((it) => it.method === method).map((it) => it.params);
  }

  get calls() {
    return this.seen('tools/call');
  }

  setTools(tools) {
    this.tools = tools;
    this.notify('notifications/tools/list_changed');
  }

  /** Notifies every session, or in the modern era every open `subscriptions/listen`. */
  notify(method, params) {
    if (this.modern) for (const listener of this.#listeners) listener(method, params);
    else for (const peer of this.peers.all) peer.send(frame({ method, params }));
  }

  /** For transports: a new connection, whose `send(text)` reaches the other side. */
  connect(fields) {
    const peer = { ...fields, open: true };
    const running = new Map();
    const disconnected = () => {
      peer.open = false;
      for (const call of running.values()) call.abort();
    };
    Object.defineProperties(peer, {
      running: { value: running },
      disconnected: { value: disconnected },
    });
    this.peers.add(peer);
    return peer;
  }

  /** For transports: handles one message, and sends what belongs to it through `send`. */
  async receive(peer, text, { headers, send = peer.send, sendReply = send } = {}) {
    const message = JSON.parse(text);
    const { id, method, params = {} } = message;
    this.received.add({ ...message, text, headers, peer });
    if (method === undefined) return this.#pending.settle(message);
    if (method === 'notifications/cancelled') peer.running.get(params.requestId)?.abort();
    if (id === undefined) return;

    const cancel = new AbortController();
    peer.running.set(id, cancel);
    const call = {
      id,
      params,
      text,
      headers,
      peer,
      signal: cancel.signal,
      ...this.#voice(params, send),
    };
    const reply = await answer(id, () => this.#run(method, call));
    peer.running.delete(id);
    if (!cancel.signal.aborted) sendReply(frame(reply), reply.error);
  }

  /** What a handler can say before its reply. */
  #voice({ _meta }, send) {
    const notify = (method, params) => send(frame({ method, params }));
    const progress = (progress, more) =>
      notify('notifications/progress', { progressToken: _meta?.progressToken, progress, ...more });
    const ask = (method, params) => {
      const { id, reply } = this.#pending.open(method);
      send(frame({ id, method, params }));
      return reply.then(resultOf);
    };
    return { send, notify, progress, ask };
  }

  async #run(method, call) {
    const handler = this.methods[method];
    if (!handler) throw new RpcError(-32601, `Method not found: ${method}`);
    if (this.modern && call.params._meta?.[`${META}protocolVersion`] !== this.version) {
      throw new RpcError(-32022, 'Unsupported protocol version', { supported: [this.version] });
    }
    const result = await handler(call.params, call);
    if (!this.modern || result instanceof Raw) return result;
    const hints = CACHED.test(method) && { ttlMs: 0, cacheScope: 'private' };
    return { resultType: 'complete', ...hints, ...result };
  }

  #standardMethods({ instructions, methods = {}, capabilities = impliedBy(methods) }) {
    const about = { capabilities, instructions };
    const legacy = {
      initialize: () => ({ protocolVersion: this.version, serverInfo: SERVER_INFO, ...about }),
      ping: () => ({}),
    };
    const _meta = { [`${META}serverInfo`]: SERVER_INFO };
    const modern = {
      'server/discover': () => ({ supportedVersions: [this.version], _meta, ...about }),
      'subscriptions/listen': (params, call) => this.#listen(params, call),
    };
    return {
      ...(this.modern ? modern : legacy),
      'tools/list': () => ({ tools: Object.entries(this.tools).map(describeTool) }),
      'tools/call': (params, call) => this.#callTool(params, call),
    };
  }

  async #callTool({ name, arguments: args = {} }, call) {
    const tool = this.tools[name];
    if (!tool) throw new RpcError(-32602, `Unknown tool: ${name}`);
    const result = await (typeof tool === 'function' ? tool : (tool.run ?? (() => name)))(
      args,
      call,
    );
    return typeof result === 'string' ? { content: [{ type: 'text', text: result }] } : result;
  }

  #listen({ notifications }, call) {
    const _meta = { [`${META}subscriptionId`]: call.id };
    const listener = (method, params) => call.notify(method, { ...params, _meta });
    listener('notifications/subscriptions/acknowledged', { notifications });
    this.#listeners.add(listener);
    call.signal.addEventListener('abort', () => this.#listeners.delete(listener));
    return never();
  }
}

function describeTool([name, tool]) {
  // JSON leaves `run` out.
  return { name, description: `The ${name} tool`, inputSchema: { type: 'object' }, ...tool };
}

function impliedBy(methods) {
  const subscribe = 'resources/subscribe' in methods;
  return {
    tools: { listChanged: true },
    resources: methods['resources/list'] && { listChanged: true, subscribe },
    prompts: methods['prompts/list'] && { listChanged: true },
    completions: methods['completion/complete'] && {},
    logging: methods['logging/setLevel'] && {},
  };
}
