import { basename, dirname, join, resolve } from 'node:path';
import { formatVersions, isWithin } from '../../agent/manifest/adapter.js';
import { PACKAGES } from '../../agent/manifest/index.js';
import { isFile } from '../../agent/outbound/sockets/counts.js';
import { TOOL_PACKAGES } from '../../agent/outbound/sockets/packages.js';
import type { AgentStatus } from '../../agent/telemetry/status.js';
import { listedIn } from '../../agent/telemetry/variables.js';
import { counted, formatList } from '../../conventions/format.js';
import { readSettingsFile } from '../files.js';
import { BUNDLERS, bundlingRisk } from './bundling.js';
import { type Check, ok, warn } from './check.js';
import {
  dependenciesOf,
  findInstalled,
  type Installed,
  parsePackageJson,
  transportOf,
} from './installed-package.js';
import { INSTRUMENTED, OVER_HTTP, UNHOOKED, UNHOOKED_QUEUES } from './known-clients.js';

export interface NetworkClient {
  readonly name: string;
  readonly version: string | undefined;
  /**
   * - `protected`: the agent sees its calls and applies the policy.
   * - `unsure`: the agent has an adapter, but the application's bundler may hide the package from it.
   * - `seen`: only the collector sees its calls, through an OpenTelemetry instrumentation.
   */
  readonly coverage: 'protected' | 'unsure' | 'seen' | 'neither';
  readonly note: string;
  /** The direct dependencies that pull this client in. Empty if the application depends on it directly. */
  readonly usedBy: string[];
}

type Running = Partial<Pick<AgentStatus, 'adapters' | 'unseenClients'>>;
type Coverage = Pick<NetworkClient, 'coverage' | 'note'>;

const THROUGH_HTTP: Coverage = { coverage: 'protected', note: 'through fetch or node:http' };

/** The application's folder, and why its bundler may hide its drivers from the agent. */
interface App {
  readonly folder: string;
  readonly risk: string | undefined;
}

/** Servers, telemetry, types and build tools make no calls for the service, so they are not listed. */
function isIgnored(name: string): boolean {
  const kind = PACKAGES.get(name)?.adapter.kind;
  if (kind === 'server' || kind === 'proxy') return true;
  return (
    /^(?:stormgauge(?:-agent)?$|prisma$|@types\/)/.test(name) ||
    TOOL_PACKAGES.test(name) ||
    BUNDLERS.includes(name)
  );
}

/** `path` is the application's folder, or its package.json. `running` is what its agent reports, if it was asked. */
export function checkClients(
  path = '.',
  running: Running = {},
): { checks: Check[]; clients: NetworkClient[] } {
  const file = basename(path) === 'package.json' ? path : join(path, 'package.json');
  const folder = resolve(dirname(file));
  const packageJson = readSettingsFile(file, parsePackageJson);
  const names = dependenciesOf(packageJson).filter((name) => !isIgnored(name));
  const missing = names.filter((name) => !findInstalled(name, folder));
  const risk = bundlingRisk(folder, packageJson);
  const clients = clientsAmong(names, { folder, risk }).map((client) => asRunning(client, running));

  const named = (coverage: NetworkClient['coverage']) =>
    clients.filter((client) => client.coverage === coverage).map(({ name }) => name);
  const [unsure, seen, neither] = [named('unsure'), named('seen'), named('neither')];
  const doubts = [
    missing.length > 0 &&
      `Not installed, and so not looked at: ${formatList(missing)}. Install the dependencies first.`,
    neither.length > 0 &&
      `Neither seen nor protected: ${formatList(neither)}. Wrap their calls in createPolicy, or trace them with OpenTelemetry.`,
    unsure.length > 0 &&
      `Not protected if bundled: ${formatList(unsure)}. Build as docs/recipes.md shows, or ask the running service with --agent.`,
    seen.length > 0 && `Seen but not protected: ${formatList(seen)}. Wrap their calls in createPolicy.`,
  ].filter((doubt) => doubt !== false);
  const allWell = `${file} has ${counted(clients.length, 'network client')}, and none that the agent misses.`;
  return {
    clients,
    checks: doubts.length > 0 ? doubts.map(warn) : [ok(allWell)],
  };
}

/** What the running agent has done with a package outweighs what the files suggest. */
function asRunning(client: NetworkClient, { adapters = [], unseenClients = [] }: Running): NetworkClient {
  const adapter = PACKAGES.get(client.name)?.adapter;
  if (!adapter || client.coverage === 'seen' || client.coverage === 'neither') return client;
  const reports = adapters.filter(
    (each) =>
      each.adapter === adapter.name && (each.package !== client.name || each.version === client.version),
  );
  const refusal = reports.find(({ reason }) => reason)?.reason;
  if (refusal) return { ...client, coverage: 'neither', note: refusal };
  const bundle = unseenClients.find((each) => isFile(each.client))?.client;
  // The agent imports an installed ES module itself, so its report does not show that a bundled copy is patched.
  if (reports.length > 0 && !(bundle && adapter.esModules))
    return { ...client, coverage: 'protected', note: '' };
  return bundle ? { ...client, coverage: 'unsure', note: `it may be bundled in ${bundle}` } : client;
}

function clientsAmong(names: string[], app: App): NetworkClient[] {
  const byFolder = new Map<string, NetworkClient>();
  const direct = new Set(names.map((name) => findInstalled(name, app.folder)?.folder));
  for (const root of names) {
    const visited = new Set<string>();
    const visit = (name: string, from: string) => {
      const installed = isIgnored(name) ? undefined : findInstalled(name, from);
      if (!installed || visited.has(installed.folder)) return;
      const { folder, packageJson } = installed;
      visited.add(folder);
      const known = coverageByName(name, installed, app);
      const found = known ?? (name === root ? coverageBySource(installed) : undefined);
      if (found) {
        const client = byFolder.get(folder) ?? { name, version: packageJson.version, ...found, usedBy: [] };
        if (!direct.has(folder)) client.usedBy.push(root);
        byFolder.set(folder, client);
      }
      if (!known || UNHOOKED_QUEUES.has(name))
        for (const each of dependenciesOf(packageJson)) visit(each, folder);
    };
    visit(root, app.folder);
  }
  return [...byFolder.values()].sort((a, b) => a.name.localeCompare(b.name, 'en'));
}

function coverageByName(installedAs: string, installed: Installed, app: App): Coverage | undefined {
  const { name = installedAs, version = '' } = installed.packageJson;
  if (PACKAGES.has(name)) return coverageByManifest(name, installed, app);
  if (OVER_HTTP.has(name) || name.startsWith('@aws-sdk/client-')) return THROUGH_HTTP;
  if (UNHOOKED_QUEUES.has(name))
    return { coverage: 'neither', note: 'its redeliveries are not seen; run each job in withScope' };
  // From version 7, Prisma queries only through a driver adapter, whose driver is listed by itself.
  if (name === '@prisma/client' && Number.parseInt(version, 10) >= 7) return undefined;
  return UNHOOKED.has(name) ? unhooked('the agent has no adapter for it', name, app.folder) : undefined;
}

/** Follows the agent's own rules: `package-hook.ts` knows a package by its folder's name and its version. */
function coverageByManifest(name: string, installed: Installed, app: App): Coverage | undefined {
  const { folder, packageJson } = installed;
  const { version = '' } = packageJson;
  const known = PACKAGES.get(name);
  if (!known) return undefined;
  const { adapter, versions } = known;
  const leftAlone = (why: string) => unhooked(why, name, app.folder);
  if (listedIn('STORMGAUGE_DISABLE')?.some((each) => PACKAGES.get(each)?.adapter === adapter))
    return leftAlone('STORMGAUGE_DISABLE names it');
  if (!isWithin(version, versions)) return leftAlone(`the agent supports ${formatVersions(versions)}`);
  for (const [part, fitting] of Object.entries(adapter.parts ?? {})) {
    const found = findInstalled(part, folder)?.packageJson.version;
    if (found && !isWithin(found, fitting))
      return leftAlone(`the agent supports ${part} ${formatVersions(fitting)}, not ${found}`);
  }
  const hasPatches = Object.keys({ ...adapter.files, ...adapter.esModules }).some((file) =>
    file.startsWith(`${name}/`),
  );
  if (hasPatches && basename(folder) !== basename(name))
    return { coverage: 'neither', note: `it is ${name} installed under another name` };
  return app.risk ? { coverage: 'unsure', note: app.risk } : { coverage: 'protected', note: '' };
}

/** The agent leaves this client alone, but an OpenTelemetry instrumentation may still show it to the collector. */
function unhooked(why: string, client: string, app: string): Coverage {
  if (!INSTRUMENTED.has(client)) return { coverage: 'neither', note: why };
  const name = `@opentelemetry/instrumentation-${client}`;
  const bundle = findInstalled('@opentelemetry/auto-instrumentations-node', app);
  return findInstalled(name, bundle?.folder ?? app)
    ? { coverage: 'seen', note: `${why}; the collector sees it while ${name} is switched on` }
    : { coverage: 'neither', note: `${why}; ${name} would show it to the collector` };
}

function coverageBySource(installed: Installed): Coverage | undefined {
  const transport = transportOf(installed);
  if (transport === 'sockets') return { coverage: 'neither', note: 'its source opens sockets of its own' };
  return transport && THROUGH_HTTP;
}
