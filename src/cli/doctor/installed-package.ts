// Reads an application's installed packages from disk. None of their code is run.
import { existsSync, readdirSync, readFileSync, realpathSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { decodeText } from '../../conventions/text.js';
import { UsageError } from '../../conventions/usage-error.js';

export interface PackageJson {
  readonly name?: string;
  readonly version?: string;
  readonly dependencies?: Record<string, string>;
  readonly devDependencies?: Record<string, string>;
  readonly optionalDependencies?: Record<string, string>;
}

export interface Installed {
  readonly folder: string;
  readonly packageJson: PackageJson;
}

type NetworkUse = 'sockets' | 'http';

const NOT_SHIPPED =
  /^(?:node_modules|\..*|tests?|__tests__|spec|examples?|docs?|bench(?:marks?)?|bin|scripts)$/;
const MOST_FILES = 500;
const loads = (modules: string) =>
  new RegExp(`(?:require\\(|import\\(|from )\\s*['"](?:node:)?(?:${modules})['"]`);
const SIGNS: [NetworkUse, RegExp[]][] = [
  [
    'sockets',
    [loads('net|tls|http2'), /\b(?:net|tls|http2)\w*\.(?:connect|createConnection)\b|new (?:\w+\.)?Socket\(/],
  ],
  ['sockets', [loads('dgram'), /createSocket\b/]],
  ['http', [loads('https?'), /\bhttps?\w*\.(?:request|get)\b/]],
  ['http', [/(?:await|return|=) (?:globalThis\.)?fetch\(/]],
];

export function parsePackageJson(text: string, file: string): PackageJson {
  try {
    return Object(JSON.parse(text));
  } catch (error) {
    throw new UsageError(`${file}: it is not JSON: ${(error as Error).message}.`);
  }
}

export function dependenciesOf({ dependencies, optionalDependencies }: PackageJson): string[] {
  return Object.keys({ ...dependencies, ...optionalDependencies });
}

/** The copy of `name` that code in `from` would load. */
export function findInstalled(name: string, from: string): Installed | undefined {
  // For a bare name that is also a built-in module's, such as `events`, `resolve.paths` would give null.
  const folders = createRequire(join(from, 'package.json')).resolve.paths(`${name}/package.json`) ?? [];
  const found = folders
    .map((each) => join(each, name))
    .find((each) => existsSync(join(each, 'package.json')));
  if (!found) return undefined;
  const file = join(found, 'package.json');
  return { folder: realpathSync(found), packageJson: parsePackageJson(decodeText(readFileSync(file)), file) };
}

/** For a package that doctor does not know: searches its source for signs of sockets or HTTP. */
export function transportOf({ folder }: Installed): NetworkUse | undefined {
  let transport: NetworkUse | undefined;
  let files = 0;
  for (const file of scriptsIn(folder)) {
    const source = readFileSync(file, 'utf8');
    transport = SIGNS.find(([, signs]) => signs.every((sign) => sign.test(source)))?.[0] ?? transport;
    if (transport === 'sockets' || ++files === MOST_FILES) break;
  }
  return transport;
}

function* scriptsIn(folder: string): Generator<string> {
  for (const entry of readdirSync(folder, { withFileTypes: true })) {
    const path = join(folder, entry.name);
    if (entry.isDirectory() && !NOT_SHIPPED.test(entry.name)) yield* scriptsIn(path);
    else if (entry.isFile() && /(?<!\.test|\.spec)\.[cm]?js$/.test(entry.name)) yield path;
  }
}
