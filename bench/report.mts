import { cpus } from 'node:os';

/** Prints a Markdown table, so that a result can go into the docs as it stands. */
export function printTable(header: string[], rows: (string | number)[][]): void {
  const cells = [header, ...rows.map((row) => row.map(String))];
  const widths = header.map((_, column) => Math.max(3, ...cells.map((row) => row[column]?.length ?? 0)));
  cells.splice(
    1,
    0,
    widths.map((width) => '-'.repeat(width)),
  );
  for (const row of cells)
    console.log(`| ${widths.map((width, i) => (row[i] ?? '').padEnd(width)).join(' | ')} |`);
  console.log();
}

export function printMachine(): void {
  console.log(`Node ${process.versions.node}, ${cpus().length} × ${cpus()[0]?.model}\n`);
}

/** Prints whether a target was met. A miss makes the run exit 1. */
export function target(description: string, met: boolean): void {
  console.log(`${met ? 'met   ' : 'MISSED'} ${description}`);
  if (!met) process.exitCode = 1;
}

export function median(values: number[]): number {
  const sorted = values.toSorted((a, b) => a - b);
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}
