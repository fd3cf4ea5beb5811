// The adapters' declarations, indexed for those who read them. Importing this starts nothing.
import type { Adapter, Patch, Versions } from './adapter.js';
import * as list from './list.js';

export const ADAPTERS: readonly Adapter[] = Object.values(list);

/** By the name of a package: an adapter's own, or one of its parts. */
export const PACKAGES: ReadonlyMap<string, { adapter: Adapter; versions: Versions }> = new Map(
  ADAPTERS.flatMap((adapter) =>
    Object.entries({ [adapter.name]: adapter.versions, ...adapter.parts }).map(
      ([name, versions]) => [name, { adapter, versions }] as const,
    ),
  ),
);

/** Every file that has a patch, by its path below `node_modules`. */
export const FILES: ReadonlyMap<string, () => Patch> = new Map(
  ADAPTERS.flatMap(({ files, esModules }) => Object.entries({ ...files, ...esModules })),
);
