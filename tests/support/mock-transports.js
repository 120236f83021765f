// The four ways to reach a mock server.

import { randomUUID } from 'node:crypto';
import { createServer } from 'node:net';
import { join } from 'node:path';

import { WebSocketServer } from 'ws';

import { listen, readBody } from './http.js';
import { eachLine } from './lines.js';
import { frame } from './rpc.js';

const EVENT_STREAM = { 'content-type': 'text/event-stream' };
const JSON_BODY = { 'content-type': 'application/json' };
const MODERN_STATUS = { '-32601': 404, '-32020': 400, '-32021': 400, '-32022': 400 };

export async function serveTransports(t, mock) {
  const sessions = new Map();
  const relays = await listen(
    t,
    createServer({ noDelay: true }, (socket) => serveRelay(mock, socket)),
  );
  const web = await listen(t, (request, response) => serveWeb(mock, sessions, request, response));
  new WebSocketServer({ server: web.server }).on('connection', (socket, { headers }) => {
    const peer = mock.connect({ send: (text) => socket.send(text), close: () => socket.close() });
    socket.on('message', (data) => mock.receive(peer, String(data), { headers }));
    socket.on('close', peer.disconnected).on('error', peer.disconnected);
  });
  const relay = join(import.meta.dirname, 'relay.js');
  return {
    stdio: { command: process.execPath, args: [relay, String(relays.port)] },
    http: { type: 'http', url: `${web.origin}/mcp` },
    sse: { type: 'sse', url: `${web.origin}/sse` },
    ws: { type: 'ws', url: `ws://127.0.0.1:${web.port}/ws` },
    /** `web.stop()` and `web.start()` make an outage. */
    web,
    /** HTTP sessions by id. Clear it to expire them. */
    sessions,
  };
}

function serveRelay(mock, socket) {
  const order = (what) => socket.write(`${JSON.stringify(what)}\n`);
  let peer;
  eachLine(socket, (line) => {
    if (peer) return mock.receive(peer, line);
    peer = mock.connect({
      ...JSON.parse(line),
      send: (text) => order({ stdout: `${text}\n` }),
      stdout: (text) => order({ stdout: text }),
      stderr: (text) => order({ stderr: text }),
      exit: (code) => order({ exit: code }),
    });
  });
  socket.on('close', () => peer?.disconnected()).on('error', () => {});
}

async function serveWeb(mock, sessions, request, response) {
  const text = await readBody(request).catch(() => null);
  if (text === null) return;
  const message =
    text && request.headers['content-type']?.includes('json') ? JSON.parse(text) : undefined;
  if ((await mock.intercept?.(request, response, message)) === true || response.headersSent) return;

  const exchange = { mock, sessions, request, response, text, message };
  const [, route, session] = request.url.split(/[/?]/);
  if (route === 'mcp') return mock.modern ? serveModern(exchange) : serveLegacy(exchange);
  if (route === 'sse') return serveSse(exchange, session);
  response.writeHead(404).end();
}

function serveModern(exchange) {
  const { mock, request, response } = exchange;
  if (request.method !== 'POST') return response.writeHead(405).end();
  const peer = mock.connect({ send: () => {} });
  response.on('close', peer.disconnected);
  return answerPost(exchange, peer);
}

function serveLegacy(exchange) {
  const { mock, sessions, request, response, message } = exchange;
  let id = request.headers['mcp-session-id'];
  if (message?.method === 'initialize') {
    id = randomUUID();
    // Holds what the server says unasked, until the client opens its stream.
    const unsent = [];
    sessions.set(id, mock.connect({ unsent, send: (text) => unsent.push(text) }));
    response.setHeader('mcp-session-id', id);
  }
  const peer = sessions.get(id);
  if (!peer) {
    const error = { code: -32000, message: 'No valid session' };
    return response.writeHead(id ? 404 : 400, JSON_BODY).end(frame({ id: null, error }));
  }
  if (request.method === 'POST') return answerPost(exchange, peer);
  if (request.method === 'DELETE') {
    sessions.delete(id);
    peer.disconnected();
    return response.end();
  }
  response.writeHead(200, EVENT_STREAM).flushHeaders();
  peer.send = (text) => response.write(event(text));
  peer.unsent.splice(0).forEach(peer.send);
}

function serveSse({ mock, sessions, request, response, text }, id) {
  if (request.method === 'GET') {
    id = randomUUID();
    const peer = mock.connect({
      send: (text) => response.write(event(text)),
      close: () => response.end(),
    });
    sessions.set(id, peer);
    response.on('close', peer.disconnected);
    return response.writeHead(200, EVENT_STREAM).write(`event: endpoint\ndata: /sse/${id}\n\n`);
  }
  if (!sessions.has(id)) return response.writeHead(404).end();
  response.writeHead(202).end();
  return mock.receive(sessions.get(id), text, { headers: request.headers });
}

/** Answers with JSON, unless the handler says something before its reply. */
async function answerPost({ mock, request, response, text }, peer) {
  const send = (text) => {
    if (!response.headersSent) response.writeHead(200, EVENT_STREAM);
    response.write(event(text));
  };
  const sendReply = (text, error) => {
    if (response.headersSent) return response.end(event(text));
    response.writeHead((mock.modern && MODERN_STATUS[error?.code]) || 200, JSON_BODY).end(text);
  };
  await mock.receive(peer, text, { headers: request.headers, send, sendReply });
  if (!response.headersSent) response.writeHead(202);
  response.end();
}

const event = (text) => `event: message\ndata: ${text}\n\n`;
