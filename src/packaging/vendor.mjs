// Puts into dist/ what only the demo and the reports use, so that no service has to install it: the demo's retry
// libraries go inside the file that imports them, and the reports' chart library beside them.
import { cpSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { build } from 'esbuild';
import { noticesFor, ROOT } from './licenses.mjs';

const FILE = 'dist/drill/chain/clients.js';

const ownFilesStayOut = {
  name: 'own-files-stay-out',
  setup: ({ onResolve }) =>
    onResolve({ filter: /^\./ }, ({ importer }) =>
      importer === join(ROOT, FILE) ? { external: true } : null,
    ),
};

const { metafile } = await build({
  absWorkingDir: ROOT,
  entryPoints: [FILE],
  outfile: FILE,
  allowOverwrite: true,
  bundle: true,
  platform: 'node',
  banner: { js: '/*! Third-party licences: clients.licenses.txt */' },
  plugins: [ownFilesStayOut],
  metafile: true,
  logLevel: 'warning',
});
writeFileSync(join(ROOT, FILE.replace(/js$/, 'licenses.txt')), noticesFor(metafile));

for (const file of ['dist/uPlot.iife.min.js', 'dist/uPlot.min.css', 'LICENSE'])
  cpSync(join(ROOT, 'node_modules/uplot', file), join(ROOT, 'dist/drill/report/uplot', basename(file)));
