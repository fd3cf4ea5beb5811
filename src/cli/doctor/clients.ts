// Lists the network clients among an application's dependencies, and what the agent does for each.
import { existsSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { counted, formatList } from '../../conventions/format.js';
import { readSettingsFile } from '../files.js';
import { UsageError } from '../usage-error.js';
import { type Check, checksOn } from './check.js';
import {
  dependenciesOf,
  findInstalled,
  type Installed,
  type Manifest,
  transportOf,
} from './installed-package.js';
import { HOOKED, INSTRUMENTATION_OF_OLD, OVER_HTTP, UNHOOKED, UNHOOKED_QUEUES } from './known-clients.js';

export interface NetworkClient {
  readonly name: string;
  readonly version: string | undefined;
  /** `protected` is seen too. `seen` is by the collector only, in the spans of another instrumentation. */
  readonly coverage: 'protected' | 'seen' | 'neither';
  readonly note: string;
  /** The application's own dependencies that bring it in, if it is not one itself. */
  readonly usedBy: string[];
}

type Verdict = Pick<NetworkClient, 'coverage' | 'note'>;

const check = checksOn('clients');
/** What these send is telemetry, or nothing. */
const IGNORED = /^(?:stormgauge(?:-agent)?$|@opentelemetry\/|@types\/)/;
const THROUGH_HTTP: Verdict = { coverage: 'protected', note: 'through fetch or node:http' };

export function hasApp(): boolean {
  return existsSync('package.json');
}

/** `path` is the application's folder, or its package.json. */
export function checkClients(path = '.'): { checks: Check[]; clients: NetworkClient[] } {
  const file = basename(path) === 'package.json' ? path : join(path, 'package.json');
  const folder = resolve(dirname(file));
  const names = dependenciesOf(readSettingsFile(file, parseManifest)).filter((name) => !IGNORED.test(name));
  const missing = names.filter((name) => !findInstalled(name, folder));
  const clients = clientsAmong(names, folder);

  const named = (coverage: NetworkClient['coverage']) =>
    clients.filter((client) => client.coverage === coverage).map(({ name }) => name);
  const [seen, neither] = [named('seen'), named('neither')];
  const doubts = [
    missing.length > 0 &&
      `Not installed, and so not looked at: ${formatList(missing)}. Install the dependencies first.`,
    neither.length > 0 &&
      `Neither seen nor protected: ${formatList(neither)}. Wrap their calls in createPolicy, or trace them with OpenTelemetry.`,
    seen.length > 0 && `Seen but not protected: ${formatList(seen)}. Wrap their calls in createPolicy.`,
  ].filter((doubt) => doubt !== false);
  const allWell = `${file} has ${counted(clients.length, 'network client')}, and none that the agent misses.`;
  return {
    clients,
    checks: doubts.length > 0 ? doubts.map((doubt) => check('warn', doubt)) : [check('ok', allWell)],
  };
}

function parseManifest(text: string, file: string): Manifest {
  try {
    return Object(JSON.parse(text));
  } catch (error) {
    throw new UsageError(`${file}: it is not JSON: ${(error as Error).message}.`);
  }
}

function clientsAmong(names: string[], app: string): NetworkClient[] {
  const byFolder = new Map<string, NetworkClient>();
  const direct = new Set(names.map((name) => findInstalled(name, app)?.folder));
  for (const root of names) {
    const visited = new Set<string>();
    const visit = (name: string, from: string) => {
      const installed = IGNORED.test(name) ? undefined : findInstalled(name, from);
      if (!installed || visited.has(installed.folder)) return;
      const { folder, manifest } = installed;
      visited.add(folder);
      const known = verdictByName(name, installed, app);
      const verdict = known ?? (name === root ? verdictBySource(installed) : undefined);
      if (verdict) {
        const client = byFolder.get(folder) ?? { name, version: manifest.version, ...verdict, usedBy: [] };
        if (!direct.has(folder)) client.usedBy.push(root);
        byFolder.set(folder, client);
      }
      if (!known || UNHOOKED_QUEUES.has(name))
        for (const each of dependenciesOf(manifest)) visit(each, folder);
    };
    visit(root, app);
  }
  return [...byFolder.values()].sort((a, b) => a.name.localeCompare(b.name, 'en'));
}

function verdictByName(installedAs: string, { manifest }: Installed, app: string): Verdict | undefined {
  const { name = installedAs, version = '' } = manifest;
  const major = Number.parseInt(version, 10);
  if (OVER_HTTP.has(name) || (/^@aws-sdk\/client-/.test(name) && !HOOKED.has(name))) return THROUGH_HTTP;
  if (UNHOOKED_QUEUES.has(name))
    return { coverage: 'neither', note: 'its redeliveries are not seen; run each job in withScope' };
  if (UNHOOKED.has(name)) return unhooked('the agent has no adapter for it', UNHOOKED.get(name), app);
  const oldest = HOOKED.get(name);
  if (oldest === undefined) return undefined;
  const instrumentation = INSTRUMENTATION_OF_OLD.get(name);
  if (major < oldest) return unhooked(`the agent needs version ${oldest} or later`, instrumentation, app);
  // `redis` only wraps `@redis/client`, which keeps its name.
  if (installedAs !== name && name !== 'redis')
    return { coverage: 'neither', note: `it is ${name} installed under another name` };
  return { coverage: 'protected', note: '' };
}

function unhooked(why: string, instrumentation: string | undefined, app: string): Verdict {
  if (!instrumentation) return { coverage: 'neither', note: why };
  const name = `@opentelemetry/instrumentation-${instrumentation}`;
  const bundle = findInstalled('@opentelemetry/auto-instrumentations-node', app);
  return findInstalled(name, bundle?.folder ?? app)
    ? { coverage: 'seen', note: `${why}; the collector sees it while ${name} is switched on` }
    : { coverage: 'neither', note: `${why}; ${name} would show it to the collector` };
}

function verdictBySource(installed: Installed): Verdict | undefined {
  const transport = transportOf(installed);
  if (transport === 'sockets') return { coverage: 'neither', note: 'its source opens sockets of its own' };
  return transport && THROUGH_HTTP;
}
