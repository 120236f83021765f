// The two tables. A missed target is a figure like any other; only a wrong reply is a failure.

const NOISE = 1.5;

/** A figure that should be `times` better than `theirs`, which is what `other` achieves. */
export function against(other, { work, ours, theirs, times, unit = 'ms' }) {
  // A difference of two times can come out below zero.
  const ratio = unit === 'calls/s' ? ours / theirs : theirs / Math.max(ours, 0);
  const compared = `${amount(theirs, unit)} (${other})`;
  return [work, amount(ours, unit), compared, `${round(ratio)}×`, `${times}×`, ratio >= times];
}

/** A figure that should not exceed `most`. */
export function atMost(most, { work, ours, unit = 'ms' }) {
  return [work, amount(ours, unit), '', '', amount(most, unit), ours <= most];
}

/** A figure for orientation. */
export function note(work, figure, unit = 'ms') {
  return [work, '', amount(figure, unit), '', '', undefined];
}

/** A time that should be the same at ten times the size. */
export const constant = (work, time) => ({ work, time, growth: 1 });

/** A time that may grow as its input does. */
export const linear = (work, time) => ({ work, time, growth: 10 });

export function printTargets(rows) {
  printTable(['Work', 'Keyrack', 'Compared with', 'Better by', 'Target', 'Met'], rows);
}

export function printWide(usual, large) {
  const rows = usual.flatMap(({ work, time, growth }) => {
    const larger = large.find((figure) => figure.work === work)?.time;
    if (larger === undefined) return [];
    const grew = larger / time;
    const times = [amount(time, 'ms'), amount(larger, 'ms')];
    return [[work, ...times, `${round(grew)}×`, `${growth}×`, grew <= growth * NOISE]];
  });
  printTable(['Work', 'Usual size', 'Ten times', 'Growth', 'Expected', 'Met'], rows);
}

function printTable(headings, rows) {
  const word = (cell) => (typeof cell === 'boolean' ? (cell ? 'yes' : 'NO') : (cell ?? ''));
  const lines = [headings, ...rows.map((row) => row.map(word))];
  const widths = headings.map((_, column) => Math.max(...lines.map((line) => line[column].length)));
  lines.splice(
    1,
    0,
    widths.map((width) => '-'.repeat(width)),
  );
  console.log();
  for (const line of lines) {
    console.log(`| ${line.map((cell, column) => cell.padEnd(widths[column])).join(' | ')} |`);
  }
}

function amount(number, unit) {
  return `${round(number)} ${unit}`;
}

function round(number) {
  return number.toLocaleString('en', { maximumSignificantDigits: 3 });
}
