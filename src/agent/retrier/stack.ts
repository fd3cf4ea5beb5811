// Reads the current stack as the application's lines and the libraries between them.
import { basename, dirname, isAbsolute, relative, sep } from 'node:path';
import { fileURLToPath } from 'node:url';
import { retryingLibraryOf } from '../../conventions/retriers.js';
import { originalOf, type Position } from './source-map.js';

export type StackFrame = (
  | { readonly kind: 'application'; readonly file: string; readonly line: number }
  /** `retries`: it is one of the libraries in `conventions/retriers.ts`, and has the name that they give it. */
  | { readonly kind: 'library'; readonly name: string; readonly retries: boolean }
) & {
  /** It is not running: it awaits the frames above it. */
  readonly isAwaiting: boolean;
};

const DEEPEST_STACK = 60;
const MOST_KNOWN_LINES = 5000;
const FRAME = /^\s*at (?:async )?(?:.*? \()?((?:file:|\/|[a-z]:\\).*?):(\d+):(\d+)\)?$/i;

const known = new Map<string, StackFrame | null>();
/** The agent's folder, or its one file if it is bundled. */
let ownPath: string | undefined;

/** Innermost first, without Node's frames and the agent's. It reads the text, to which a loader such as ts-node has applied its maps. */
export function readStack(): StackFrame[] {
  const limit = Error.stackTraceLimit;
  Error.stackTraceLimit = DEEPEST_STACK;
  let lines: string[];
  try {
    lines = String(new Error().stack).split('\n');
  } finally {
    Error.stackTraceLimit = limit;
  }
  ownPath ??= positionIn(lines[1] ?? '')?.file.replace(/agent[\\/]retrier[\\/]stack\.[jt]s$/, '');
  if (known.size > MOST_KNOWN_LINES) known.clear();
  return lines.flatMap((line) => {
    if (!known.has(line)) known.set(line, frameOf(line));
    return known.get(line) ?? [];
  });
}

function positionIn(text: string): Position | undefined {
  const [, path, line, column] = FRAME.exec(text) ?? [];
  if (!path) return undefined;
  const file = path.startsWith('file:') ? fileURLToPath(path) : path;
  const position = { file, line: Number(line), column: Number(column) };
  return libraryFileOf(file) ? position : originalOf(position);
}

function frameOf(text: string): StackFrame | null {
  const position = positionIn(text);
  if (!position || ownPath === undefined || position.file.startsWith(ownPath)) return null;
  const isAwaiting = /^\s*at async /.test(text);
  const inLibrary = libraryFileOf(position.file);
  if (!inLibrary)
    return { kind: 'application', file: relativeToApp(position.file), line: position.line, isAwaiting };
  const retrying = retryingLibraryOf(inLibrary);
  const name = retrying ?? inLibrary.split('/', inLibrary.startsWith('@') ? 2 : 1).join('/');
  return name.startsWith('stormgauge')
    ? null
    : { kind: 'library', name, retries: retrying !== undefined, isAwaiting };
}

/** The path from the package's name on. The demo's services ship in our package, and are applications all the same. */
function libraryFileOf(file: string): string | undefined {
  const path = /^(?:.*\/)?node_modules\/(.*)/.exec(file.replaceAll(sep, '/'))?.[1];
  return path && /^stormgauge\/\w+\/drill\//.test(path) ? undefined : path;
}

/** No absolute path leaves the process, since it may name a user or a build machine. */
function relativeToApp(file: string): string {
  if (!isAbsolute(file)) return file;
  const main = dirname(process.argv[1] ?? '');
  // The last is for `dist/main.js`, whose sources lie beside `dist`.
  for (const root of [process.cwd(), main, dirname(main)]) {
    const path = relative(root, file);
    if (root !== dirname(root) && !path.startsWith('..') && !isAbsolute(path))
      return path.replaceAll(sep, '/');
  }
  return basename(file);
}
