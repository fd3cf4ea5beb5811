// What users are shown: the manual, the examples, and the text that the page and the command line print.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT } from './agent-process.js';

const FOLDERS = ['docs', 'examples', 'deploy', 'alerts', 'src/cli', 'src/ui'];
const FILES = [
  'README.md',
  'src/packaging/agent-readme.md',
  ...FOLDERS.flatMap((folder) =>
    readdirSync(join(ROOT, folder), { recursive: true }).map((name) => `${folder}/${name}`),
  ),
].filter((file) => /\.(?:md|ya?ml|mjs|tsx?)$/.test(file));

/** The pattern's first group, wherever it matches. */
export function shown(pattern) {
  return FILES.flatMap((file) =>
    [...readFileSync(join(ROOT, file), 'utf8').matchAll(pattern)].map(([, text]) => ({ file, text })),
  );
}
