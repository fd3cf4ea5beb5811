// What can be used of a file with mistakes in it. One typo must not switch protection off for everything.
import { nearest } from '../../conventions/nearest.js';
import { SettingsError } from '../../conventions/settings-file.js';
import { parseAgentSettings } from './parse.js';
import type { AgentSettings, Mode } from './settings.js';

type Tree = Record<PropertyKey, unknown>;

/** Dropping a key can make its parent wrong in turn, so it may take several rounds. */
const MOST_ROUNDS = 20;

const isTree = (value: unknown): value is Tree => typeof value === 'object' && value !== null;

/** Drops the faulty keys, and puts each dependency that had one in `observe`. Undefined if nothing can be saved. */
export function salvageSettings(error: unknown, fallbackMode: Mode): AgentSettings | undefined {
  const faulty = new Set<PropertyKey | undefined>();
  let mode = fallbackMode;
  for (let round = 0, latest = error; round < MOST_ROUNDS; round++) {
    if (!(latest instanceof SettingsError) || !isTree(latest.data)) break;
    const { data, paths } = latest;
    if (paths.some((path) => path.length === 0)) break;
    for (const [key = '', name] of paths)
      if (key === 'dependencies') faulty.add(name);
      else if (name === undefined) for (const rescued of rescueDependencies(data, key)) faulty.add(rescued);
    // If the mistake concerns `mode`, the intended mode is unknown, so the harmless one is used.
    if (paths.some(isAboutMode)) mode = 'observe';
    // The deepest keys go first, since dropping one may mend its parent, which can then stay.
    const deepest = Math.max(...paths.map(({ length }) => length));
    for (const path of paths) if (path.length === deepest) drop(data, path);
    try {
      const settings = parseAgentSettings(JSON.stringify(data), '', mode);
      const dependencies = settings.dependencies.map((each) =>
        faulty.has(each.name) && each.mode === 'protect' ? { ...each, mode: 'observe' as const } : each,
      );
      return { ...settings, dependencies };
    } catch (next) {
      latest = next;
    }
  }
  return undefined;
}

function isAboutMode([key, below, ...deeper]: readonly PropertyKey[]): boolean {
  return nearest(String(key), ['mode']) !== undefined || (below === 'mode' && deeper.length === 0);
}

/**
 * An unknown key at the top may be `dependencies` misspelt, or one dependency that is not indented. If it were dropped,
 * those dependencies would get the defaults, which their entries may exist to override. So they are moved back under
 * `dependencies`. Returns their names.
 */
function rescueDependencies(data: Tree, key: PropertyKey): string[] {
  const value = data[key];
  if (!isTree(value)) return [];
  const found = nearest(String(key), ['dependencies']) ? value : 'match' in value ? { [key]: value } : {};
  delete data[key];
  data.dependencies = { ...found, ...Object(data.dependencies) };
  return Object.keys(found);
}

function drop(tree: Tree, [key = '', ...rest]: readonly PropertyKey[]): void {
  const child = tree[key];
  const [next] = rest;
  if (next !== undefined && Array.isArray(child) && rest.length === 1)
    tree[key] = child.filter((_, at) => at !== next);
  else if (next !== undefined && isTree(child) && next in child) drop(child, rest);
  else {
    delete tree[key];
    // Without its addresses, a faulty dependency could not be put in `observe`.
    if (key !== 'match' && nearest(String(key), ['match'])) tree.match ??= child;
  }
}
