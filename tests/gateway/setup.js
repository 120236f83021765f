// What the gateway's tests share.

import { sandbox } from '../support/index.js';

export const ERAS = ['legacy', 'modern'];
export const ROUTES = ['bridge', 'http'];
export const LIST_CHANGED = 'notifications/tools/list_changed';

/**
 * A running host whose servers have settled and whose tools are all allowed, unless `settings`
 * says otherwise. `connect(route, options)` gives a client.
 */
export async function gateway(t, servers, settings = {}) {
  const permissions = { allow: Object.keys(servers).map((name) => `mcp__${name}__*`) };
  const box = await sandbox(t, { servers, settings: { permissions, ...settings } });
  const link = await box.serve();
  await link.send('ListServers', { wait: true });
  let count = 0;
  const connect = async (route = 'bridge', { name = `client${++count}`, ...options } = {}) => {
    if (route === 'http') return box.httpClient({ name, ...options });
    if (options.settings) await link.send('EditClient', { name, settings: options.settings });
    return box.bridge({ ...options, args: ['--client', name, ...(options.args ?? [])] });
  };
  return { box, link, connect };
}

/** Runs `body` as a subtest for each route and each of the client's eras. */
export async function eachWay(t, body) {
  for (const route of ROUTES) {
    for (const era of ERAS) await t.test(`${era} client by ${route}`, () => body(route, era));
  }
}

/** The params of each message of one method that a client has had. */
export const heard = (client, method) =>
  client.received.all.filter((message) => message.method === method).map(({ params }) => params);

export const clientView = (link, name, check = () => true) =>
  link.until(({ clients }) => clients.find((client) => client.name === name && check(client)));

/** Opens a modern client's stream of notices, and gives its request. */
export async function startListening(client, notifications) {
  const acknowledged = client.received.next(({ method }) => method?.endsWith('/acknowledged'));
  const request = client.begin('subscriptions/listen', { notifications });
  await acknowledged;
  return request;
}

/** Calls a tool, and for a modern client answers its requests for input round by round. */
export async function callWithInput(client, name, args = {}) {
  let result = await client.call(name, args);
  while (result.resultType === 'input_required') {
    const inputResponses = {};
    for (const [key, { method, params }] of Object.entries(result.inputRequests)) {
      inputResponses[key] = await client.methods[method](params);
    }
    result = await client.call(name, args, { inputResponses, requestState: result.requestState });
  }
  return result;
}
