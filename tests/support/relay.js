// The process behind a mock stdio server. Its input goes to the test, which says what to print.

import { connect } from 'node:net';

import { eachLine } from './lines.js';

const [port, ...args] = process.argv.slice(2);
const test = connect({ port: Number(port), host: '127.0.0.1', noDelay: true });
const exit = (code) => process.stdout.write('', () => process.exit(code));

test.write(`${JSON.stringify({ pid: process.pid, cwd: process.cwd(), env: process.env, args })}\n`);
process.stdin.pipe(test);
eachLine(test, (line) => {
  const order = JSON.parse(line);
  if ('stdout' in order) process.stdout.write(order.stdout);
  if ('stderr' in order) process.stderr.write(order.stderr);
  if ('exit' in order) exit(order.exit);
});
test.on('close', () => exit(0)).on('error', () => exit(1));
