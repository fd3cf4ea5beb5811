/**
 * Prints chains as trees. Chains with the same entry, worst case and best cut share a tree, so their common hops
 * print once.
 */
import { groupBy } from '../../analysis/lists.js';
import type { Chain, ChainHop, Edge, Hop } from '../../analysis/results.js';
import { formatTimes } from '../../conventions/format.js';
import type { Screen } from '../screen.js';
import * as say from './phrases.js';

const MAX_INDENTS = 8;

interface Row {
  hop: ChainHop;
  /** The branch lines drawn before the callee's name, such as `│  ├─ `. */
  stem: string;
  /** The branch lines drawn before the hop's facts, when those go on lines of their own. */
  under: string;
}

const keyOf = ({ caller, callee }: Hop | Edge) => `${caller}\n${callee}`;

export function printChains(screen: Screen, chains: Chain[], edges: Edge[]): void {
  const edgesByKey = new Map(edges.map((edge) => [keyOf(edge), edge]));
  const trees = groupBy(chains, ({ path, worstCase, bestCut }) =>
    JSON.stringify([path[0], worstCase, bestCut]),
  );
  for (const tree of trees.values()) printTree(screen, tree, edgesByKey);
}

function printTree(screen: Screen, chains: Chain[], edgesByKey: Map<string, Edge>): void {
  const { bold, dim } = screen.colors;
  const first = chains[0] as Chain;
  const rows = rowsOf(chains).map(({ hop, stem, under }) => ({
    name: `  ${stem}${hop.callee}`,
    under: `  ${under}`,
    load: formatTimes(hop.amplification).padStart(5),
    facts: say.hopFacts(hop, edgesByKey.get(keyOf(hop))),
  }));
  const nameWidth = rows.reduce((most, { name }) => Math.max(most, name.length), 0);
  const fits = rows.every(({ facts }) => nameWidth + 8 + facts.length <= screen.width);
  screen.line(`\n  ${bold(first.path[0])}  (worst case ${formatTimes(first.worstCase)})`);
  for (const { name, under, load, facts } of rows) {
    if (fits) screen.line(`${name.padEnd(nameWidth)} ${bold(load)}  ${facts}`);
    else {
      screen.line(`${name}  ${bold(load.trim())}`);
      screen.say(facts, dim, under);
    }
  }
  if (first.bestCut) screen.say(say.bestCut(first), String, '  ');
}

function rowsOf(chains: Chain[], depth = 0, indent = ''): Row[] {
  const branches = groupBy(
    chains.filter(({ hops }) => hops.length > depth),
    ({ hops }) => hops[depth]?.callee,
  );
  return [...branches.values()].flatMap((branch, index) => {
    const isLast = index === branches.size - 1;
    const under = indent + (isLast ? '   ' : '│  ');
    const row = { hop: branch[0]?.hops[depth] as ChainHop, stem: indent + (isLast ? '└─ ' : '├─ '), under };
    // Past MAX_INDENTS, a last branch with one chain is not indented further: it has no fork that this could hide.
    const staysLevel = depth >= MAX_INDENTS && isLast && branch.length === 1;
    return [row, ...rowsOf(branch, depth + 1, staysLevel ? indent : under)];
  });
}
