// Whether an application's build may hide its drivers. The agent patches a driver as Node loads its files, and Node
// never loads those of a bundled one.
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { PackageJson } from './installed-package.js';

/** Frameworks come first, since they bring a bundler of their own. */
export const BUNDLERS =
  `next nuxt nitro nitropack @vercel/ncc tsup tsdown serverless-esbuild serverless-webpack esbuild webpack
  @rspack/core rolldown rollup parcel vite`.split(/\s+/);

const SCRIPT_FOLDERS = ['.', 'scripts', 'config'];
const USES_PLUGIN = /['"]stormgauge-agent\/(?:next|esbuild|webpack|vite)['"]/;

/** Says why drivers may be hidden, or nothing if the application has no bundler or builds with the agent's plugin. */
export function bundlingRisk(
  folder: string,
  { dependencies, devDependencies }: PackageJson,
): string | undefined {
  const bundler = BUNDLERS.find((name) => name in { ...dependencies, ...devDependencies });
  if (!bundler || buildScriptsIn(folder).some((file) => USES_PLUGIN.test(readFileSync(file, 'utf8'))))
    return undefined;
  return `${bundler} may bundle it, and the build does not use ${bundler === 'next' ? 'withStormgauge' : "the agent's plugin"}`;
}

function buildScriptsIn(app: string): string[] {
  return SCRIPT_FOLDERS.map((name) => join(app, name))
    .filter((folder) => existsSync(`${folder}/`))
    .flatMap((folder) =>
      readdirSync(folder, { withFileTypes: true })
        .filter((entry) => entry.isFile() && /\.[cm]?[jt]s$/.test(entry.name))
        .map(({ name }) => join(folder, name)),
    );
}
