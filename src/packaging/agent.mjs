// Writes stormgauge-agent-VERSION.tgz from dist/: the agent and the library, with no dependencies to install.
// Our code is one file, since finding and opening files is most of a start-up. Each package that it uses is a
// file of its own in vendor/, which is read only when a feature needs it.
import { execFileSync } from 'node:child_process';
import { cpSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { isBuiltin } from 'node:module';
import { tmpdir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { build } from 'esbuild';
import { noticesFor, ROOT } from './licenses.mjs';

const ENTRIES = ['index', 'register', 'fastify'];
/** These run in a build, and are kept out of the file that a service loads. */
const BUNDLERS = ['esbuild', 'webpack', 'vite', 'next'];
/** The application's own, used only if it has them. A range would make npm refuse a service with another major. */
const PEERS = { fastify: '*', ioredis: '*' };
/** Native add-ons that `ws` looks for. */
const OPTIONAL = ['bufferutil', 'utf-8-validate'];

const stage = mkdtempSync(join(tmpdir(), 'stormgauge-agent-'));
const write = (file, text) => {
  mkdirSync(dirname(join(stage, file)), { recursive: true });
  writeFileSync(join(stage, file), text);
};
const vendorFileOf = (name) => `${name.replace(/@|build\/src\/|\/index\.js$/g, '').replaceAll('/', '-')}.js`;

/** `placeOf(name, importer)` gives the path from which an import is to be required, or nothing to take it in. */
async function bundle(contents, file, placeOf, options = {}) {
  const place = ({ path, importer }) => {
    const placed = !isBuiltin(path) && placeOf(path, importer);
    return placed ? { path: placed, external: true } : null;
  };
  const { metafile } = await build({
    absWorkingDir: ROOT,
    stdin: { contents, resolveDir: ROOT },
    outfile: join(stage, file),
    bundle: true,
    platform: 'node',
    target: 'node20',
    metafile: true,
    logLevel: 'warning',
    ...options,
    plugins: [
      { name: 'place', setup: ({ onResolve }) => onResolve({ filter: /./ }, place) },
      ...(options.plugins ?? []),
    ],
  });
  return metafile;
}

/** Gives the packages that our code imports. */
async function bundleOwnCode() {
  const vendors = new Set();
  const loaders = Object.entries({ index: 'index', fastify: 'fastify', agent: 'agent/agent' }).map(
    ([name, file]) => `exports.${name} = () => require('./dist/${file}.js');`,
  );
  await bundle(loaders.join('\n'), 'stormgauge.js', (name) => {
    if (name.endsWith('/package.json')) return './package.json';
    if (name.startsWith('.')) return undefined;
    if (name in PEERS) return name;
    vendors.add(name);
    return `./vendor/${vendorFileOf(name)}`;
  });
  return [...vendors];
}

/** All of zod, with its translations, takes as long to load as the agent. This takes the parts that our code names. */
function entryOf(vendor) {
  if (vendor !== 'zod') return `module.exports = require('${vendor}');`;
  const uses = readFileSync(join(stage, 'stormgauge.js'), 'utf8').matchAll(/\bzod_\w+\.z\.(\w+)/g);
  const members = [...new Set(Array.from(uses, ([, name]) => `${name}: zod.${name}`))];
  return `import * as zod from 'zod'; export const z = { ${members} };`;
}

function bundleVendor(vendor, vendors) {
  const placeOf = (name) => name !== vendor && vendors.includes(name) && `./${vendorFileOf(name)}`;
  return bundle(entryOf(vendor), `vendor/${vendorFileOf(vendor)}`, placeOf, {
    // From ES modules esbuild can drop what is unused, such as ten megabytes of attribute names.
    mainFields: ['esnext', 'module', 'main'],
    external: OPTIONAL,
    minifyWhitespace: true,
    minifySyntax: true,
    legalComments: 'none',
  });
}

async function writeEntries() {
  // Apart from the rest, so that STORMGAUGE_MODE=off, and a launcher such as npm, read nothing more.
  await bundle(`require('./dist/register.js');`, 'register.js', (name) => name === './agent.js' && name);
  write('agent.js', `module.exports = require('./stormgauge.js').agent();\n`);
  write('fastify.js', `module.exports = require('./stormgauge.js').fastify();\n`);
  // An ES module can import only the names that Node finds in the text.
  const names = Object.keys((await import(new URL('../../dist/index.js', import.meta.url))).default);
  const lines = names.map((name) => `exports.${name} = library.${name};\n`);
  write('index.js', `const library = require('./stormgauge.js').index();\n${lines.join('')}`);
}

/** unplugin loads one of its dependencies through `createRequire`, which esbuild does not follow. */
const takeInWhatUnpluginRequires = {
  name: 'unplugin',
  setup: ({ onLoad }) =>
    onLoad({ filter: /unplugin.dist.index\.mjs$/ }, ({ path }) => ({
      contents: readFileSync(path, 'utf8').replaceAll('__require("', 'require("'),
    })),
};

/** Gives the metafiles, for the licences. */
async function bundlePlugins() {
  const loaders = BUNDLERS.map((name) => `exports.${name} = () => require('./dist/bundlers/${name}.js');`);
  // A manifest names its adapter's code, which no plugin runs.
  const withoutAdapters = (name, importer) =>
    /[\\/]manifest\.js$/.test(importer) && !/manifest/.test(name) && name;
  const plugins = await bundle(loaders.join('\n'), 'bundlers/index.js', withoutAdapters, {
    define: { 'import.meta.dirname': '__dirname', 'import.meta.url': '__filename' },
    plugins: [takeInWhatUnpluginRequires],
  });
  // webpack loads this by its path, which unplugin expects beside itself.
  const file = 'webpack/loaders/transform.mjs';
  const exported = `export { default, raw } from './node_modules/unplugin/dist/${file}';`;
  const loader = await bundle(exported, `bundlers/${file}`, () => false, { format: 'esm' });

  for (const name of BUNDLERS) {
    const required = `require('./bundlers/index.js').${name}()`;
    write(
      `${name}.js`,
      name === 'next'
        ? `exports.withStormgauge = ${required}.withStormgauge;\n`
        : `module.exports = ${required};\n`,
    );
    cpSync(join(ROOT, `dist/bundlers/${name}.d.ts`), join(stage, `${name}.d.ts`));
  }
  for (const name of ['next-hook.js', 'next-hook.d.ts'])
    cpSync(join(ROOT, 'dist/bundlers', name), join(stage, name));
  return [plugins, loader];
}

/** Copies a declaration file, and those that it imports. */
function copyTypes(file, copied = new Set()) {
  if (copied.has(file)) return;
  copied.add(file);
  const text = readFileSync(join(ROOT, 'dist', file), 'utf8');
  write(file, text);
  for (const [, name] of text.matchAll(/(?:from |import\(|import )["']([^"']+)["']/g)) {
    if (name.startsWith('.')) copyTypes(join(dirname(file), name.replace(/\.js$/, '.d.ts')), copied);
    else if (!isBuiltin(name) && !(name in PEERS))
      throw new Error(
        `The public types reach ${name}, which a service may not have: ${[...copied].join(', ')}`,
      );
  }
}

function writeManifest() {
  const whole = JSON.parse(readFileSync(join(ROOT, 'package.json'), 'utf8'));
  const subpaths = [...ENTRIES.filter((entry) => entry !== 'index'), ...BUNDLERS, 'next-hook'];
  const manifest = {
    name: 'stormgauge-agent',
    version: whole.version,
    description: 'The stormgauge agent and library, which see and stop retry storms in a Node service',
    keywords: whole.keywords,
    license: whole.license,
    type: 'commonjs',
    engines: whole.engines,
    main: './index.js',
    types: './index.d.ts',
    exports: {
      '.': './index.js',
      ...Object.fromEntries(subpaths.map((entry) => [`./${entry}`, `./${entry}.js`])),
      './package.json': './package.json',
    },
    typesVersions: { '*': Object.fromEntries(subpaths.map((entry) => [entry, [`./${entry}.d.ts`]])) },
    peerDependencies: PEERS,
    peerDependenciesMeta: Object.fromEntries(Object.keys(PEERS).map((name) => [name, { optional: true }])),
  };
  write('package.json', `${JSON.stringify(manifest, null, 2)}\n`);
}

try {
  const vendors = await bundleOwnCode();
  const metafiles = await Promise.all(vendors.map((vendor) => bundleVendor(vendor, vendors)));
  write('vendor/licenses.txt', noticesFor(...metafiles, ...(await bundlePlugins())));
  await writeEntries();
  for (const entry of ENTRIES) copyTypes(`${entry}.d.ts`);
  writeManifest();
  cpSync(join(ROOT, 'LICENSE'), join(stage, 'LICENSE'));
  cpSync(join(ROOT, 'schema/stormgauge.schema.json'), join(stage, 'schema/stormgauge.schema.json'));
  cpSync(join(ROOT, 'src/packaging/agent-readme.md'), join(stage, 'README.md'));
  execFileSync('npm', ['pack', '--loglevel=warn', '--pack-destination', resolve(process.argv[2] ?? ROOT)], {
    cwd: stage,
    stdio: 'inherit',
  });
} finally {
  rmSync(stage, { recursive: true });
}
