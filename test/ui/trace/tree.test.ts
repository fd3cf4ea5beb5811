import { expect, it } from 'vitest';
import { toBranches, unfolded } from '../../../src/ui/trace/tree.js';

const row = (spanId, parentId, startMs) => ({ spanId, parentId, startMs });
const outline = (branches) =>
  branches.map(({ row, depth, descendants }) => `${'.'.repeat(depth)}${row.spanId}+${descendants}`);
const ROWS = [row('a', null, 0), row('c', 'a', 5), row('b', 'a', 1), row('d', 'b', 9), row('e', 'lost', 3)];

it('puts each span under its parent in order of start, and an orphan at the top level', () => {
  expect(outline(toBranches(ROWS))).toEqual(['a+3', '.b+1', '..d+0', '.c+0', 'e+0']);
});

it('hides only what is below a folded span', () => {
  const shown = unfolded(toBranches(ROWS), ({ row }) => row.spanId === 'b');
  expect(outline(shown)).toEqual(['a+3', '.b+1', '.c+0', 'e+0']);
});
