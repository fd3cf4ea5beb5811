// Seeded sequences of changes and faults against a real collector, and a model of what it has acknowledged.
// For a longer search: BAD_DAYS=100 npx vitest run test/collector/store/bad-day.test.ts
import { once } from 'node:events';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, it } from 'vitest';
import { seededRandom } from '../../../src/drill/random.js';
import { launchCollector } from '../../support/collector.js';
import { CONTROL, operatorOf } from '../../support/control.js';
import { findProgram } from '../../support/programs.js';
import { temporaryFolder } from '../notify/fixtures.js';

const prlimit = process.platform === 'linux' && findProgram('prlimit');
const SEEDS = Array.from({ length: Number(process.env.BAD_DAYS ?? 3) }, (_, index) => index + 1);
const [HOUR_MS, DAY_MS, PAGE_BYTES] = [3_600_000, 86_400_000, 4096];

async function startDay(data, random) {
  const pick = (list) => list[Math.floor(random() * list.length)];
  const machine = { offsetMs: 0, isDiskFull: false };
  /** By id: its state now, and the states that a restart may find it in. */
  const model = new Map();
  let [collector, operator] = [undefined, undefined];
  let [names, hasStepped, isStepUnsaved] = [0, false, false];

  async function start() {
    const env = { ...CONTROL, PRLIMIT: prlimit, BAD_DAY: JSON.stringify(machine) };
    collector = await launchCollector({ data, env, nodeArgs: ['--require', join(__dirname, 'bad-day.cjs')] });
    operator = operatorOf(collector);
  }

  function acknowledged(answer, kind, state) {
    expect(answer.unsaved !== undefined).toBe(machine.isDiskFull);
    const possible = [...(model.get(answer.id)?.possible ?? ['missing']), state];
    model.set(answer.id, { kind, state, possible });
    if (answer.unsaved) return;
    for (const record of model.values()) record.possible = [record.state];
    isStepUnsaved = false;
  }

  async function states() {
    const [{ orders }, { silences }] = [await operator.get('orders'), await operator.get('silences')];
    const shown = new Map([...orders, ...silences].map(({ id, status = 'active' }) => [id, status]));
    return [...model].map(([id, record]) => [record, shown.get(id) ?? 'missing']);
  }

  async function restart(signal, whileDown = () => {}) {
    await collector.stop(signal);
    whileDown();
    await start();
    for (const [record, state] of await states()) {
      // A step that was never saved looks like downtime, in which what stood may have run out.
      const ranOut = isStepUnsaved && record.possible.includes('active');
      const ending = record.kind === 'order' ? 'lapsed' : 'missing';
      expect(ranOut ? [...record.possible, ending] : record.possible).toContain(state);
      Object.assign(record, { state, possible: [...record.possible, state] });
    }
  }

  function damagePage() {
    const path = join(data, 'stormgauge.db');
    if (!existsSync(path) || existsSync(`${path}-wal`)) return;
    const file = readFileSync(path);
    const at = Math.floor((random() * file.length) / PAGE_BYTES) * PAGE_BYTES;
    const page = file.subarray(at, at + PAGE_BYTES);
    // With its record of the steps gone, only the wall clock is left to go by.
    if (hasStepped && page.includes('"id":"clock"')) return;
    for (const [id, record] of model) if (page.includes(`"id":"${id}"`)) record.possible.push('missing');
    const isZeroed = random() < 0.5;
    for (const index of page.keys()) page[index] = isZeroed ? 0 : random() * 256;
    writeFileSync(path, file);
  }

  async function change(state) {
    Object.assign(machine, state);
    collector.process.send(machine);
    await once(collector.process, 'message');
  }

  const standing = (kind) =>
    pick([...model].filter(([, each]) => each.kind === kind && each.state === 'active'))?.[0];
  const named = () => ({ dependency: `db-${names++}`, reason: 'why '.repeat(random() * 200) });
  const steps = {
    order: async () => acknowledged(await operator.give({ ...named(), forMs: HOUR_MS }), 'order', 'active'),
    silence: async () =>
      acknowledged(
        await collector.post('/api/v1/silences', { ...named(), forMs: HOUR_MS }),
        'silence',
        'active',
      ),
    async lapse() {
      const { id } = await operator.give({ ...named(), forMs: 1 });
      await sleep(5);
      model.set(id, { kind: 'order', state: 'lapsed', possible: ['missing', 'active', 'lapsed'] });
      acknowledged(await operator.undo(id), 'order', 'lapsed');
    },
    async undo() {
      const id = standing('order');
      if (id) acknowledged(await operator.undo(id), 'order', 'undone');
    },
    async lift() {
      const id = standing('silence');
      if (id) acknowledged(await operator.lift(id), 'silence', 'missing');
    },
    disk: () => change({ isDiskFull: !machine.isDiskFull }),
    clock() {
      hasStepped = isStepUnsaved = true;
      return change({ offsetMs: machine.offsetMs + pick([-1, 1]) * pick([2 * HOUR_MS, 400 * DAY_MS]) });
    },
    kill: () => restart('SIGKILL'),
    damage: () => restart('SIGTERM', damagePage),
  };
  await start();
  return {
    stop: () => collector.stop('SIGKILL'),
    async play(count) {
      const changes = ['order', 'order', 'silence', 'silence', 'lapse', 'undo', 'lift'];
      const played = [];
      for (let index = 0; index < count; index++) {
        played.push(pick(index % 4 === 3 ? ['disk', 'clock', 'kill', 'damage'] : changes));
        await steps[played.at(-1)]();
        for (const [record, state] of await states()) expect(state, played.join()).toBe(record.state);
      }
    },
  };
}

it.skipIf(!prlimit).for(SEEDS)(
  'keeps what it acknowledged through full disks, kills, damaged pages and clock steps: seed %i',
  { timeout: 120_000 },
  async (seed, { onTestFinished }) => {
    const day = await startDay(temporaryFolder(onTestFinished), seededRandom(seed));
    onTestFinished(day.stop);
    await day.play(48);
  },
);
