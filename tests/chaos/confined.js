// A host under the system's resource limits.

import { paths } from '../support/index.js';

/** Starts the sandbox's host behind `wrapper`, a command that runs its arguments. */
export async function serveBehind(box, wrapper) {
  // A write past a limit on file size then fails, as on a full disk, instead of ending the host.
  box.host = box.spawn('/bin/sh', [
    '-c',
    `trap '' XFSZ; exec ${wrapper} "$0" serve`,
    paths.keyrack,
  ]);
  await box.host.prints(/^Serving/m);
  return box.link();
}
