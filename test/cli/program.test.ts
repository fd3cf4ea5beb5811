import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { Command } from 'commander';
import { describe, expect, it } from 'vitest';
import { addCollect } from '../../src/cli/collect.js';
import { HELP_LAYOUT } from '../../src/cli/help.js';
import { corpusFile } from '../support/corpus.js';

const stormgauge = (...args) =>
  new Promise<{ code: number; stdout: string; stderr: string }>((resolve) => {
    const child = execFile(process.execPath, ['dist/cli.js', ...args], (_, stdout, stderr) =>
      resolve({ code: child.exitCode, stdout, stderr }),
    );
  });

describe.concurrent('every command', () => {
  it.each(['', 'demo', 'analyze', 'collect', 'drill', 'simulate', 'doctor', 'order', 'agents'])(
    'has help with an example: %s',
    async (name) => {
      const { code, stdout } = await stormgauge(...(name ? [name] : []), '--help');
      expect(code).toBe(0);
      expect(stdout).toContain(`Examples:\n  stormgauge ${name}`);
      expect(stdout).not.toMatch(/.{81}/);
    },
  );

  it.each([
    ['anlyze', 'analyze'],
    ['analyze --fail-on warning,critcal', '"critical"'],
    ['analyze package.jsno', '"package.json"'],
    ['collect --log-level wran', '"warn"'],
    ['drill examples/drills/outage.yml', '"examples/drills/outage.yaml"'],
    ['simulate metastble', '"metastable"'],
  ])('answers the slip in "%s" with a suggestion', async (line, meant) => {
    const { code, stdout, stderr } = await stormgauge(...line.split(' '));
    expect({ code, stdout }).toEqual({ code: 2, stdout: '' });
    expect(stderr).toMatch(/^error: /);
    expect(stderr).toContain(`Did you mean ${meant}?`);
  });

  it('keeps its exit code when nobody reads its output', async () => {
    const exitCode = async (failOn) => {
      const args = [
        'dist/cli.js',
        'analyze',
        corpusFile('old-semconv'),
        'examples/drills',
        '--fail-on',
        failOn,
      ];
      const child = spawn(process.execPath, args);
      child.stdout.destroy();
      child.stderr.destroy();
      return (await once(child, 'exit'))[0];
    };
    expect(await Promise.all([exitCode('critical'), exitCode('info')])).toEqual([0, 1]);
  });

  it('fits its help to a narrow terminal', () => {
    const program = new Command('stormgauge').configureHelp({ ...HELP_LAYOUT, helpWidth: 44 });
    addCollect(program);
    expect(program.commands[0].helpInformation()).not.toMatch(/.{45}/);
  });
});
