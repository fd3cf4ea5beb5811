// What the plugins change in a bundle's files. A bundled file never passes Node's loader, where the agent would patch
// it, so the file is made to hand itself to the agent. No line moves, so that source maps stay right.
import { readFileSync } from 'node:fs';
import { basename, join, posix } from 'node:path';
import { packageOf } from '../agent/manifest/adapter.js';
import { FILES, PACKAGES } from '../agent/manifest/index.js';
import { HTTP_PACKAGES, TOOL_PACKAGES } from '../agent/outbound/sockets/packages.js';

/** Code that gives the running agent, or undefined under STORMGAUGE_MODE=off. */
const AGENT = `globalThis[Symbol.for('stormgauge.agent')]`;
const NODE_MODULES = '/node_modules/';
const ES_MODULE = /^(?:export|import)[ {*]/m;
const REQUIRES_SOCKETS = /(?<![\w$.])require\(\s*(['"])(?:node:)?(?:net|tls)\1\s*\)/g;
const IMPORTS_SOCKETS = /^import ((?:\* as )?)([\w$]+) from ((['"])(?:node:)?(?:net|tls)\4)/gm;

/** `register` is the path of the file that starts the agent. Gives nothing for a file that stays as it is. */
export function rewrite(code: string, path: string, register: string): string | undefined {
  const posixPath = path.replaceAll('\\', '/');
  if (!posixPath.includes(NODE_MODULES)) return undefined;
  const fileAt = posixPath.lastIndexOf(NODE_MODULES) + NODE_MODULES.length;
  const file = posixPath.slice(fileAt);
  const name = packageOf(file);
  if (!PACKAGES.has(name) && !HTTP_PACKAGES.test(name) && !TOOL_PACKAGES.test(name)) return undefined;

  const packageJson = readFileSync(join(path.slice(0, fileAt), name, 'package.json'), 'utf8');
  const { version, main = '', module = '' } = JSON.parse(packageJson.trim());
  // If the patch is for a package's `main` file, a bundler that takes its `module` file would bundle it unpatched.
  // So that file is made to re-export `main`.
  if (file === posix.join(name, module) && FILES.has(posix.join(name, main)))
    return `export * from './${posix.relative(posix.dirname(module), main)}';`;

  const named = nameOpener(code, name);
  if (named === code && !FILES.has(file)) return undefined;
  const isEsModule = ES_MODULE.test(code);
  // A bundler may run this file before the entry, as when it is in a shared chunk.
  const start = isEsModule ? `import ${JSON.stringify(register)};` : `require(${JSON.stringify(register)});`;
  const started = named.replace(/^(?:\s|\/\/.*\n|\/\*[\s\S]*?\*\/)*(['"])use strict\1;?|^/, (directive) =>
    directive ? `${directive};${start}` : start,
  );
  if (!FILES.has(file)) return started;

  const handOver = (exports: string) =>
    `${AGENT}?.patchBundled(${JSON.stringify(file)}, ${JSON.stringify(version)}, ${exports});`;
  return isEsModule
    ? `${started}\n;import * as stormgaugeSelf from './${basename(file)}';${handOver('stormgaugeSelf')}`
    : `${started}\n;${handOver('module.exports')}`;
}

/** Lets the socket watcher tell this package's connections from those of a client that it cannot read. */
function nameOpener(code: string, name: string): string {
  const view = (module: string) => `(${AGENT}?.asSeenBy(${JSON.stringify(name)}, ${module}) ?? ${module})`;
  return (
    code
      // `Object(…)` gives its argument. With bare parentheses, a line might be read as a call of the line before it.
      .replace(REQUIRES_SOCKETS, (required) => `Object${view(required)}`)
      .replace(
        IMPORTS_SOCKETS,
        (_, form, local, from) =>
          `import ${form}${local}Unnamed from ${from}; const ${local} = ${view(`${local}Unnamed`)};`,
      )
  );
}
