// Bundles the page into dist/ui, with the licence of every package that the bundle contains.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';

const root = fileURLToPath(new URL('../..', import.meta.url));

const common = { absWorkingDir: root, bundle: true, minify: true, target: 'es2022', logLevel: 'warning' };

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

const bundled = Object.keys(metafile.inputs).flatMap(
  (path) => /.*node_modules\/((?:@[^/]+\/)?[^/]+)/.exec(path)?.[1] ?? [],
);
// Dagre's published file has graphlib inside it.
const notices = [...new Set([...bundled, '@dagrejs/graphlib'])]
  .sort()
  .map(
    (name) =>
      `== ${name} ==\n\n${readFileSync(join(root, 'node_modules', name, 'LICENSE'), 'utf8').trim()}\n`,
  );
writeFileSync(join(root, 'dist/ui/licenses.txt'), notices.join('\n'));
