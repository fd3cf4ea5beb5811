// The whole package, from a tarball and from a git URL, which installs HEAD. It needs the npm registry.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { pathToFileURL } from 'node:url';
import { afterAll, beforeAll, describe, it } from 'vitest';
import { run } from '../interop/cache.js';
import { ROOT } from '../support/agent-process.js';
import { corpusFile } from '../support/corpus.js';
import {
  expectCountedRetries,
  expectSoundTarball,
  expectWorkingLibrary,
  findNode,
  install,
  makeFolder,
  THIS_NODE,
} from './project.js';

const packed = makeFolder();
const tarball = () => join(packed.path, readdirSync(packed.path)[0]);
// dist/ is built already, and the other test file is reading it.
beforeAll(() => run('npm', ['pack', '--ignore-scripts', '--pack-destination', packed.path], { cwd: ROOT }));
afterAll(packed.remove);

it('has a sound manifest, and the right types for every way of importing it', ({ expect }) =>
  expectSoundTarball(tarball(), expect));

for (const [name, node, source] of [
  ['a tarball', THIS_NODE, tarball],
  ['a git URL, on Node 24', findNode(24), () => `git+${pathToFileURL(ROOT)}`],
])
  describe.skipIf(!node).concurrent(`installed from ${name}`, () => {
    let project;
    beforeAll(async () => {
      project = await install(node, source());
    });
    afterAll(() => project?.remove());

    it.sequential('carries the dashboards, alerts and schema, and no tests', ({ expect }) => {
      const files = project.filesOf('stormgauge').filter((file) => !file.startsWith('node_modules'));
      const wanted = ['dashboards/fleet.json', 'alerts/agent.rules.yml', 'schema/stormgauge.schema.json'];
      expect(files).toEqual(expect.arrayContaining(wanted));
      expect(files.filter((file) => /^(src|test|bench)\b|\.test\.|corpus/.test(file))).toEqual([]);
    });

    it.sequential('brings nothing that only the demo or the pages need', async ({ expect }) => {
      const packages = await project.packages();
      expect(packages).toContain('fastify');
      expect(packages.filter((each) => /^(axios|p-retry|preact|d3-)/.test(each))).toEqual([]);
    });

    it.sequential('analyses a trace file', async ({ expect }) => {
      const printed = await project.run('stormgauge', [
        'analyze',
        corpusFile('three-tier-dead-leaf'),
        '--json',
      ]);
      expect(JSON.parse(printed).chains[0]).toMatchObject({ amplification: 64, worstCase: 64 });
    });

    it.sequential('writes the report of a simulation, with its charts', async ({ expect }) => {
      const examples = join(project.cwd, 'node_modules/stormgauge/examples/simulations');
      await project.run('stormgauge', [
        'simulate',
        join(examples, 'three-tiers.yaml'),
        '--html',
        'report.html',
      ]);
      expect(readFileSync(join(project.cwd, 'report.html'), 'utf8')).toContain('Has Preact (MIT)');
    });

    it.sequential('offers the library and its types to ES modules and CommonJS', ({ expect }) =>
      expectWorkingLibrary(project, 'stormgauge', expect));

    it.sequential('serves the page, and counts the retries that the agent reports', async (test) => {
      const { cwd, PATH } = project;
      const collector = spawn('stormgauge', ['collect', '--port', '0', '--data', 'data'], {
        cwd,
        env: { PATH },
      });
      test.onTestFinished(async () => void (collector.kill('SIGKILL') && (await once(collector, 'close'))));
      const url = await new Promise((found) =>
        createInterface(collector.stdout).on('line', (line) => {
          if (JSON.parse(line).msg === 'listening') found(JSON.parse(line).url);
        }),
      );
      const [, script] = /<script[^>]* src="(.+?)"/.exec(await (await fetch(url)).text());
      test.expect((await fetch(new URL(script, url))).status).toBe(200);
      await expectCountedRetries(project, 'stormgauge', url, test.expect);
    });

    it.sequential('runs the demo', async ({ expect }) => {
      expect(await project.run('stormgauge', ['demo', '--wait', '0'])).toMatch(
        /ALERT.*root cause db.*RESOLVED.*Before and after/s,
      );
    });
  });
