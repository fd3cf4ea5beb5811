/**
 * Random faults, each played with no agent, under `protect` with defaults, and under two peers. The real agent runs on a
 * virtual clock and an in-memory network. Usage: npm run bench -- trials [FIRST_SEED [COUNT]] [--no-peers]
 */
import { availableParallelism } from 'node:os';
import { parseArgs } from 'node:util';
import { printTable, target } from './report.mts';
import { AGENT, PEER, playWorld } from './trials/play.mts';
import { COLUMNS, isSound, score } from './trials/score.mts';
import { worldOf } from './trials/worlds.mjs';

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { 'no-peers': { type: 'boolean' } },
});
const [first = 1, count = 600] = positionals.map(Number);
const clients = [
  { name: '`protect`', load: AGENT, env: { STORMGAUGE_MODE: 'protect', OTEL_TRACES_EXPORTER: 'none' } },
  { name: "cockatiel's breaker", load: PEER, env: { PEER: 'cockatiel' } },
  { name: "A retry budget like gRPC's", load: PEER, env: { PEER: 'budget' } },
]
  .slice(0, values['no-peers'] ? 1 : undefined)
  .map((client) => ({ ...client, trials: [] }));

let next = first;
async function playTheRest() {
  for (let seed = next++; seed < first + count; seed = next++) {
    const bare = await playWorld(seed, [], {});
    for (const { load, env, trials } of isSound(bare) ? clients : [])
      trials.push({ world: worldOf(seed), bare, guarded: await playWorld(seed, load, env) });
  }
}
await Promise.all(Array.from({ length: availableParallelism() }, playTheRest));

const lateIn = (trials) => trials.filter(({ guarded }) => guarded.lateWrites > 0).length;
printTable(
  [`Seeds ${first} to ${first + count - 1}`, ...COLUMNS, 'Late writes'],
  clients.map(({ name, trials }) => [name, ...score(trials).cells, lateIn(trials)]),
);
const { trials } = clients[0];
const ours = score(trials);
target('no write is sent late', lateIn(trials) === 0);
target(
  'at most 1.5% of worlds are harmed, none by over 20 points',
  ours.harmed <= 0.015 * trials.length && ours.worstPoints <= 20,
);
target('at most 1.5% are slowed', ours.slowed <= 0.015 * trials.length);
target('nine in ten stuck worlds are freed', ours.freed >= 0.9 * ours.stuck);
target('a storm sends at most 1.2× the usual load', ours.stormLoad <= 1.2);
target('at most 0.6× as many users are lost as with no agent', ours.lost <= 0.6);
