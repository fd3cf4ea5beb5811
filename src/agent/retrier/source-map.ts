// Maps a position in a built file to its source. Node does so only under `--enable-source-maps`, which few services set.
import { readFileSync, statSync } from 'node:fs';
import { SourceMap } from 'node:module';
import { fileURLToPath, pathToFileURL } from 'node:url';

export interface Position {
  readonly file: string;
  /** From 1, as in a stack trace. */
  readonly line: number;
  readonly column: number;
}

/** Reading a map blocks the event loop. */
const LARGEST_FILE_BYTES = 24 * 2 ** 20;
const MAP_COMMENT = '//# sourceMappingURL=';

/** A parsed map can take tens of megabytes, and is needed only until its few positions are known. Null for a file with none. */
const maps = new Map<string, WeakRef<SourceMap> | null>();
/** What each map's sources are relative to. */
const bases = new WeakMap<SourceMap, URL>();

/** The position itself if its file has no map that can be read. */
export function originalOf(position: Position): Position {
  const map = mapOf(position.file);
  const entry = map?.findEntry(position.line - 1, position.column - 1);
  if (!map || !entry || !('originalSource' in entry) || !entry.originalSource) return position;
  // webpack writes `webpack://app/./src/stock.ts`, which is relative to the project and not to the map.
  const bundled = /^(?!file:)[\w-]+:\/\/[^/]*\/(?:\.\/)?(.*)/.exec(entry.originalSource)?.[1];
  const url = new URL(entry.originalSource, bases.get(map));
  const file = bundled ?? (url.protocol === 'file:' ? fileURLToPath(url) : entry.originalSource);
  return { file, line: entry.originalLine + 1, column: entry.originalColumn + 1 };
}

function mapOf(file: string): SourceMap | undefined {
  const known = maps.get(file);
  if (known === null) return undefined;
  const map = known?.deref() ?? readMap(file);
  maps.set(file, map ? new WeakRef(map) : null);
  return map;
}

function readMap(file: string): SourceMap | undefined {
  try {
    const code = readSmall(file);
    const at = code.lastIndexOf(MAP_COMMENT);
    if (at < 0) return undefined;
    const link = code.slice(at + MAP_COMMENT.length).trim();
    const isInline = link.startsWith('data:');
    const base = new URL(isInline ? '' : link, pathToFileURL(file));
    const text = isInline
      ? Buffer.from(link.slice(link.indexOf(',') + 1), 'base64').toString()
      : readSmall(fileURLToPath(base));
    const payload = JSON.parse(text);
    const map = new SourceMap({ ...payload, sourcesContent: [] });
    bases.set(map, new URL(`${payload.sourceRoot ?? ''}`.replace(/[^/]$/, '$&/'), base));
    return map;
  } catch {
    // Maps are often left out of an image, and the built file's position is still of use.
    return undefined;
  }
}

function readSmall(file: string): string {
  return statSync(file).size <= LARGEST_FILE_BYTES ? readFileSync(file, 'utf8') : '';
}
