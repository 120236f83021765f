// One end of a JSON-RPC conversation, as the mock server and the raw client both need it.

import { deferred, within } from './wait.js';

export const LEGACY = '2025-11-25';
export const MODERN = '2026-07-28';
export const META = 'io.modelcontextprotocol/';
export const MB = 1024 * 1024;

export class RpcError extends Error {
  constructor(code, message, data) {
    super(message);
    Object.assign(this, { code, data });
  }
}

export class Raw {
  constructor(json) {
    this.json = json;
  }
}

/** A result or params that are sent exactly as this JSON text. */
export const raw = (json) => new Raw(json);

export function frame(fields) {
  const pairs = Object.entries({ jsonrpc: '2.0', ...fields })
    .filter(([, value]) => value !== undefined)
    .map(([key, value]) => `"${key}":${value instanceof Raw ? value.json : JSON.stringify(value)}`);
  return `{${pairs.join(',')}}`;
}

/** The reply to a request: what `work` gives, or the `RpcError` that it throws. */
export async function answer(id, work) {
  try {
    return { id, result: await work() };
  } catch (error) {
    if (!(error instanceof RpcError)) throw error;
    return { id, error: { code: error.code, message: error.message, data: error.data } };
  }
}

export function resultOf({ result, error }) {
  if (error) throw new RpcError(error.code, error.message, error.data);
  return result;
}

/** The requests that this end has sent, and that still await their reply. */
export class Pending {
  #lastId = 0;
  #waiting = new Map();

  open(method, id = ++this.#lastId) {
    const reply = deferred();
    this.#waiting.set(id, reply);
    return { id, reply: within(reply.promise, `the reply to ${method}`) };
  }

  settle(reply) {
    this.#waiting.get(reply.id)?.resolve(reply);
    this.#waiting.delete(reply.id);
  }

  /** Gives up on one request, or on all, with an error reply of the code `closed`. */
  abandon(message, ids = [...this.#waiting.keys()]) {
    for (const id of ids) this.settle({ id, error: { code: 'closed', message } });
  }
}
