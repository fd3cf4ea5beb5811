// Puts into dist/ what only the demo and the reports use, so that no service has to install it: the demo's retry
// libraries go inside the file that imports them, and the reports get the page's chart and styles as bundles.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { build } from 'esbuild';
import { noticesFor, ROOT } from './licenses.mjs';

const FILE = 'dist/drill/chain/clients.js';

const { metafile } = await build({
  absWorkingDir: ROOT,
  entryPoints: ['src/drill/chain/clients.ts'],
  outfile: FILE,
  bundle: true,
  platform: 'node',
  banner: { js: '/*! Third-party licences: clients.licenses.txt */' },
  // The agent follows it to name the demo's line and library that retry.
  sourcemap: true,
  sourcesContent: false,
  metafile: true,
  logLevel: 'warning',
});
writeFileSync(join(ROOT, FILE.replace(/js$/, 'licenses.txt')), noticesFor(metafile));

const report = await build({
  absWorkingDir: ROOT,
  entryPoints: ['src/ui/chart/report.tsx', 'src/ui/styles/report.css'],
  entryNames: '[name]',
  outdir: 'dist/drill/report/browser',
  bundle: true,
  minify: true,
  target: 'es2022',
  banner: { js: '/*! Has Preact (MIT) and D3 (ISC). Their licences are in the stormgauge package. */' },
  metafile: true,
  logLevel: 'warning',
});
writeFileSync(join(ROOT, 'dist/drill/report/browser/licenses.txt'), noticesFor(report.metafile));
