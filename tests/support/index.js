// What most tests need. docs/development.md shows how the parts fit.

export { httpClient, stdioClient, textOf } from './client.js';
export { listen, freePort, readBody } from './http.js';
export { mockServer, numbered } from './mock.js';
export { paths, servers } from './paths.js';
export { ended, isRunning } from './process.js';
export { LEGACY, MB, META, MODERN, RpcError, frame, raw } from './rpc.js';
export { sandbox } from './sandbox.js';
export { Journal, deferred, eventually, never, within } from './wait.js';
