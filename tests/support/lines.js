/** Calls `onLine` with each complete line of a stream. */
export function eachLine(stream, onLine) {
  let partial = '';
  stream.setEncoding('utf8').on('data', (text) => {
    const lines = text.split('\n');
    lines[0] = partial + lines[0];
    partial = lines.pop();
    for (const line of lines) onLine(line);
  });
}
