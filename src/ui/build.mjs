// Bundles the page into dist/ui, with the licence of every package that the bundle contains.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { build } from 'esbuild';
import { noticesFor, ROOT } from '../packaging/licenses.mjs';

const common = { absWorkingDir: ROOT, bundle: true, minify: true, target: 'es2022', logLevel: 'warning' };

const styles = await build({ ...common, entryPoints: ['src/ui/styles/content.css'], write: false });

const { metafile } = await build({
  ...common,
  entryPoints: [
    { in: 'src/ui/index.html', out: 'index' },
    { in: 'src/ui/icon.svg', out: 'icon' },
    { in: 'src/ui/main.tsx', out: 'app' },
    { in: 'src/ui/styles/index.css', out: 'app' },
  ],
  outdir: 'dist/ui',
  loader: { '.html': 'copy', '.svg': 'copy', '.woff2': 'file' },
  banner: { js: '/*! Third-party licences: licenses.txt */' },
  define: { EXPORT_STYLES: JSON.stringify(styles.outputFiles[0].text) },
  format: 'esm',
  metafile: true,
});

// Dagre's published file has graphlib inside it.
const graphlib = { inputs: { 'node_modules/@dagrejs/graphlib': {} } };
writeFileSync(join(ROOT, 'dist/ui/licenses.txt'), noticesFor(metafile, graphlib));
