// Keeps the README and docs/ true: their examples run, their links lead somewhere, and their tables match the code.
import { execFileSync } from 'node:child_process';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { dirname, join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { parseAgentSettings } from '../src/agent/config/parse.js';
import { JITTERS } from '../src/policy/backoff.js';
import { resolveSettings } from '../src/policy/settings.js';
import { listen } from './drill/listen.js';
import { launch } from './support/agent-process.js';
import { shown } from './support/shown.js';

const PAGES = [
  'README.md',
  ...readdirSync('docs').flatMap((name) => (/\.md$/.test(name) ? `docs/${name}` : [])),
];
const read = (page) => readFileSync(page, 'utf8');
const matchesIn = (text, pattern) => [...text.matchAll(pattern)].map(([, found]) => found);
const examplesIn = (page, language) =>
  matchesIn(read(page), new RegExp(`\`\`\`${language}\n(.*?)\`\`\``, 'gs'));

describe.each(PAGES)('%s', (page) => {
  it('links only to files and headings that exist', () => {
    const anchorsOf = (file) =>
      matchesIn(read(file), /^#+ (.*)/gm).map((title) =>
        title
          .toLowerCase()
          .replace(/[^\w -]/g, '')
          .replaceAll(' ', '-'),
      );
    const broken = matchesIn(read(page), /\]\((?!https?:)(.+?)\)/g).filter((link) => {
      const [path, anchor] = link.split('#');
      const file = path ? join(dirname(page), path) : page;
      return !existsSync(file) || (anchor && !anchorsOf(file).includes(anchor));
    });
    const paths = matchesIn(
      read(page),
      /`((?:src|test|bench|deploy|examples|alerts|dashboards)\/[\w./-]*)`/g,
    );
    expect([...broken, ...paths.filter((path) => !existsSync(path))]).toEqual([]);
  });
});

describe('a command that is shown', () => {
  it('of the command line has only subcommands and flags that exist', () => {
    const lines = shown(/(?:^|npx |\| |`|["'] *)stormgauge ((?!is |\W)[^#>|`'\n]*)/gm);
    const helpOf = (...words) =>
      execFileSync(process.execPath, ['dist/cli.js', ...words, '--help'], { encoding: 'utf8' });
    const commands = matchesIn(helpOf().split('Commands:')[1], /^ {2}(\w+)/gm);
    const typed = lines.filter(
      ({ text, file }) =>
        commands.includes(text.split(' ')[0]) || (/--\w/.test(text) && !file.startsWith('src')),
    );
    expect(typed.length).toBeGreaterThan(30);
    const flagsOf = new Map(
      commands
        .filter((name) => name !== 'help')
        .map((name) => [name, matchesIn(helpOf(name), /(--[\w-]+)/g)]),
    );
    const wrong = typed.filter(({ text }) => {
      const known = flagsOf.get(text.split(' ')[0]);
      return (
        !known || matchesIn(text, /(--[\w-]+)/g).some((flag) => flag !== '--help' && !known.includes(flag))
      );
    });
    expect(wrong).toEqual([]);
  });

  it('of npm names a script that exists', () => {
    const { scripts } = JSON.parse(read('package.json'));
    const lines = shown(/npm run (?:--silent )?([\w:]+)/g);
    expect(lines.length).toBeGreaterThan(5);
    expect(lines.filter(({ text }) => !(text in scripts))).toEqual([]);
  });

  // The package suite runs each of these where only that package is installed.
  it('loads the package that the README has a service install', () => {
    expect(
      shown(/(?:--import |--require |from '|import '|require\(')(stormgauge(?:\/\w+)?)(?![\w/-])/g),
    ).toEqual([]);
  });
});

it('loads the agent by the name of the package that a service installs', () => {
  const files = ['examples', 'src/cli', 'src/ui', 'alerts', 'deploy'].flatMap((folder) =>
    readdirSync(folder, { recursive: true, withFileTypes: true })
      .filter((entry) => entry.isFile())
      .map((entry) => join(entry.parentPath, entry.name)),
  );
  const wrong = /--(import|require)[ =]stormgauge\/register/;
  expect([...PAGES, ...files].filter((file) => wrong.test(read(file)))).toEqual([]);
});

describe('the example', () => {
  async function printedBy(code, env = {}) {
    const app = launch({ files: { 'example.mjs': code }, flags: [], env });
    expect(await app.exited, app.output.stderr).toMatchObject({ code: 0 });
    return app.output.stdout;
  }

  it('of a policy retries until it has an answer', async ({ onTestFinished }) => {
    let asked = 0;
    const server = createServer((_, response) =>
      response.writeHead(++asked < 3 ? 503 : 200).end('{"count":7}'),
    );
    const { url } = await listen(server, onTestFinished);
    expect(await printedBy(examplesIn('docs/policies.md', 'js')[0], { STOCK_URL: url })).toBe(
      '{ count: 7 }\n',
    );
  });

  it('of the Fastify plugin serves its route', async () => {
    expect(await printedBy(examplesIn('docs/defences.md', 'js')[0])).toBe('report\n');
  });

  it('of a job runs it', async () => {
    const given = "const message = { redelivered: true }, handle = () => console.log('handled');\n";
    const job = examplesIn('docs/agent.md', 'js').find((code) => code.includes('withScope'));
    expect(await printedBy(given + job)).toBe('handled\n');
  });

  it('of inbound settings is valid', () => {
    const [text] = examplesIn('docs/defences.md', 'yaml');
    expect(parseAgentSettings(text, 'example', 'observe').inbound.shedding).toBe('adaptive');
  });
});

describe('docs/policies.md', () => {
  const rowsUnder = (heading) => {
    const section = read('docs/policies.md').split(`\n## ${heading}\n`)[1].split('\n## ')[0];
    return [...section.matchAll(/^\| `([\w-]+)`[^|]*\|([^|]*)\|(?:([^|\n]*)\|)?/gm)].map((row) =>
      row.slice(1),
    );
  };

  it('gives every setting of both breakers', () => {
    const column = (index) =>
      Object.fromEntries(rowsUnder('Breaker').map((row) => [row[0], JSON.parse(row[index])]));
    expect(column(1)).toEqual(resolveSettings({ breaker: {} }).breaker);
    expect(column(2)).toEqual(resolveSettings({ breaker: 'classic' }).breaker);
  });

  it('gives the size of each budget', () => {
    const rows = rowsUnder('Budgets').slice(1);
    expect(rows).toHaveLength(4);
    for (const [budget, tokens] of rows)
      expect(resolveSettings({ budget }).budget.tokens ?? 0).toBe(Number(tokens));
  });

  it('names each kind of jitter', () => {
    expect(
      rowsUnder('Backoff')
        .slice(1)
        .map(([name]) => name)
        .sort(),
    ).toEqual([...JITTERS].sort());
  });
});
