/**
 * Switches off each mechanism of the outbound policy in turn, and shows which figures move. A mechanism that moves
 * none should go. Usage: npm run bench -- mechanisms [WORLDS [PART_OF_A_NAME]]
 */
import { model } from './mechanisms/model.mts';
import { SCENARIOS } from './mechanisms/scenarios.mts';
import { policyWithout, SWITCHES } from './mechanisms/switches.mts';
import { printTable, target } from './report.mts';
import { COLUMNS, isSound, score } from './trials/score.mts';
import { worldOf } from './trials/worlds.mjs';

const [count = '600', only = ''] = process.argv.slice(2);
const worlds = Array.from({ length: Number(count) }, (_, index) => worldOf(index + 1))
  .map((world) => ({ world, bare: model(world) }))
  .filter(({ bare }) => isSound(bare));

function figuresOf(policy) {
  const { cells } = score(worlds.map((each) => ({ ...each, guarded: model(each.world, policy) })));
  const scenarios = Object.entries(SCENARIOS).map(
    ([name, [world, show]]) => `${name}: ${show(model(world, policy))}`,
  );
  return { cells, scenarios };
}

const whole = figuresOf(policyWithout());
const rows = [['Nothing', ...whole.cells, whole.scenarios.join('; ')]];
const idle = [];
for (const name of Object.keys(SWITCHES).filter((each) => each.includes(only))) {
  const { cells, scenarios } = figuresOf(policyWithout(name));
  const moved = scenarios.filter((each) => !whole.scenarios.includes(each));
  rows.push([name, ...cells.map((cell, at) => (cell === whole.cells[at] ? '' : cell)), moved.join('; ')]);
  if (rows.at(-1).slice(1).join('') === '') idle.push(name);
}
printTable(['Switched off', ...COLUMNS, 'Scenarios'], rows);
target(`every mechanism moves a figure${idle.map((name) => `; not "${name}"`).join('')}`, idle.length === 0);
