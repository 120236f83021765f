// Loopback listeners that end with their test.

import { once } from 'node:events';
import { createServer } from 'node:http';

export { text as readBody } from 'node:stream/consumers';

/** Serves `handler`, or a ready-made server. Gives `{server, port, origin, stop, start}`. */
export async function listen(t, handler) {
  const server = typeof handler === 'function' ? createServer(handler) : handler;
  // On a busy machine, Node closes an idle connection late, under a request that has just come.
  server.keepAliveTimeout = 0;
  const sockets = new Set();
  server.on('connection', (socket) => {
    sockets.add(socket);
    socket.on('close', () => sockets.delete(socket));
  });
  const start = (port) => once(server.listen(port, '127.0.0.1'), 'listening');
  const stop = () => {
    server.close();
    for (const socket of sockets) socket.destroy();
  };
  await start(0);
  t.after(stop);
  const { port } = server.address();
  return { server, port, origin: `http://127.0.0.1:${port}`, stop, start: () => start(port) };
}

export async function freePort() {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address();
  await once(server.close(), 'close');
  return port;
}
