/** Chains as trees. Those with one entry, one worst case and one remedy share a tree, so that no hop is read twice. */
import { groupBy } from '../../analysis/lists.js';
import type { Chain, ChainHop, Edge, Hop } from '../../analysis/results.js';
import { formatTimes } from '../../conventions/format.js';
import type { Screen } from '../screen.js';
import * as say from './phrases.js';

const MAX_INDENTS = 8;

interface Row {
  hop: ChainHop;
  /** The lines drawn before its name. */
  stem: string;
  /** Those drawn before any further text of its own. */
  under: string;
}

export function printChains(screen: Screen, chains: Chain[], edges: Edge[]): void {
  const edgeOf = say.edgeFinder(edges);
  const trees = groupBy(chains, ({ path, worstCase, bestCut }) =>
    JSON.stringify([path[0], worstCase, bestCut]),
  );
  for (const tree of trees.values()) printTree(screen, tree, edgeOf);
}

function printTree(screen: Screen, chains: Chain[], edgeOf: (hop: Hop) => Edge | undefined): void {
  const { bold, dim } = screen.colors;
  const first = chains[0] as Chain;
  const rows = rowsOf(chains).map(({ hop, stem, under }) => ({
    name: `  ${stem}${hop.callee}`,
    under: `  ${under}`,
    load: formatTimes(hop.amplification).padStart(5),
    facts: say.hopFacts(hop, edgeOf(hop)),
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
    // A very deep chain stops stepping to the right, where that cannot be taken for a fork.
    const staysLevel = depth >= MAX_INDENTS && isLast && branch.length === 1;
    return [row, ...rowsOf(branch, depth + 1, staysLevel ? indent : under)];
  });
}
