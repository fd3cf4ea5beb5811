/** Keeps deploy/ true to the code, and to Kubernetes' schemas. */
import { execFileSync } from 'node:child_process';
import { existsSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { basename, join } from 'node:path';
import { Command } from 'commander';
import { Deployment } from 'kubernetes-models/apps/v1/Deployment';
import { PodDisruptionBudget } from 'kubernetes-models/policy/v1/PodDisruptionBudget';
import { Service } from 'kubernetes-models/v1/Service';
import { describe, expect, it } from 'vitest';
import { parse, parseAllDocuments } from 'yaml';
import { addCollect } from '../../src/cli/collect.js';
import { settingsSchema } from '../../src/collector/settings.js';
import { parseSettings } from '../../src/conventions/settings-file.js';
import { findProgram } from '../support/programs.js';

const promtool = findProgram('promtool');
const textOf = (path) => readFileSync(path, 'utf8');
const settingsOf = (path) => parseSettings(textOf(path), settingsSchema, path);

const compose = parse(textOf('deploy/compose/compose.yml'));
const manifests = parse(textOf('deploy/fleet/kustomization.yml')).resources.flatMap((file) =>
  parseAllDocuments(textOf(`deploy/fleet/${file}`)).map((document) => document.toJS()),
);
const podOf = (name) =>
  manifests.find(({ kind, metadata }) => kind === 'Deployment' && metadata.name === name).spec.template.spec;

it('the image, Compose and Kubernetes pass only flags that exist', () => {
  for (const args of [
    JSON.parse(/^CMD (.*)/m.exec(textOf('deploy/Dockerfile'))[1]),
    compose.services.collector.command.split(' '),
    podOf('stormgauge-collector').containers[0].args,
  ]) {
    const program = new Command().exitOverride();
    addCollect(program);
    expect(program.commands[0].parseOptions(args)).toEqual({ operands: ['collect'], unknown: [] });
  }
});

describe.each(['compose', 'fleet'])('%s', (folder) => {
  it("has a valid collector's configuration", () => {
    expect(() => settingsOf(`deploy/${folder}/collector.yml`)).not.toThrow();
  });

  it.skipIf(!promtool)('has a Prometheus configuration that promtool accepts', () => {
    const args = ['check', 'config', '--syntax-only', `deploy/${folder}/prometheus.yml`];
    expect(execFileSync(promtool, args, { encoding: 'utf8' })).toContain('SUCCESS');
  });
});

describe('Compose', () => {
  const mounts = Object.values(compose.services)
    .flatMap(({ volumes }) => volumes.map((volume) => volume.split(':')))
    .filter(([source]) => !(source in compose.volumes))
    .map(([source, target]) => ({ source: join('deploy/compose', source), target }));
  const filesUnder = (folder) =>
    mounts
      .filter(({ target }) => target.startsWith(folder))
      .flatMap(({ source }) =>
        statSync(source).isDirectory() ? readdirSync(source, { recursive: true }) : [basename(source)],
      )
      .sort();

  it('mounts only files that exist', () => {
    expect(mounts.filter(({ source }) => !existsSync(source))).toEqual([]);
  });

  it.each([
    ['/var/lib/grafana/dashboards', 'dashboards', '.json'],
    ['/etc/prometheus/alerts', 'alerts', '.rules.yml'],
  ])('fills %s with every file in %s that ends in %s, and nothing else', (target, source, ending) => {
    expect(filesUnder(target)).toEqual(readdirSync(source).filter((file) => file.endsWith(ending)));
  });
});

describe('the fleet', () => {
  const MODELS = { Deployment, PodDisruptionBudget, Service };

  /** Kubernetes' schemas let unknown fields pass, so those that the schema never looks at are returned. */
  function validate(manifest) {
    const unread = new Set();
    const watched = (value, path) => {
      if (typeof value !== 'object') return value;
      const copy = Array.isArray(value) ? [] : {};
      for (const [key, inner] of Object.entries(value)) {
        const child = watched(inner, `${path}.${key}`);
        unread.add(`${path}.${key}`);
        const get = () => {
          unread.delete(`${path}.${key}`);
          return child;
        };
        Object.defineProperty(copy, key, { enumerable: true, get });
      }
      return copy;
    };
    MODELS[manifest.kind].prototype.validate.call(watched(manifest, ''));
    return [...unread];
  }

  it.each(manifests)("$kind $metadata.name follows Kubernetes' schema", (manifest) => {
    expect(validate(manifest)).toEqual([]);
  });

  it('is checked for wrong types and misspelt fields', () => {
    const [deployment] = manifests;
    const changed = (spec) => ({ ...deployment, spec: { ...deployment.spec, ...spec } });
    expect(() => validate(changed({ replicas: '3' }))).toThrow('replicas');
    expect(validate(changed({ replica: 3 }))).toEqual(['.spec.replica']);
  });

  const router = parse(textOf('deploy/fleet/router.yml'));

  it('has routers that ask for the ingest token on every protocol', () => {
    for (const { auth } of Object.values(router.receivers.otlp.protocols)) {
      expect(router.service.extensions).toContain(auth.authenticator);
      expect(router.extensions[auth.authenticator].token).toContain('STORMGAUGE_INGEST_TOKEN');
    }
  });

  it.each([
    ['stormgauge-collector', settingsOf('deploy/fleet/collector.yml').lingerMs / 1000 + 5],
    [
      'stormgauge-router',
      Number.parseInt(/max_elapsed_time: (\d+)s/.exec(textOf('deploy/fleet/router.yml'))[1], 10),
    ],
  ])('lets %s serve until its senders have moved on, and then drain', (name, drainSeconds) => {
    const { containers, terminationGracePeriodSeconds } = podOf(name);
    const pauseSeconds = containers[0].lifecycle.preStop.sleep.seconds;
    expect(pauseSeconds).toBeGreaterThanOrEqual(10);
    expect(terminationGracePeriodSeconds).toBeGreaterThan(pauseSeconds + drainSeconds);
    const budgets = manifests.filter(({ kind }) => kind === 'PodDisruptionBudget');
    expect(budgets.map(({ spec }) => spec.selector.matchLabels.app)).toContain(name);
  });
});
