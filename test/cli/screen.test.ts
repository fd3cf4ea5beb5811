import { expect, it } from 'vitest';
import { printChains } from '../../src/cli/analyze/chain-tree.js';
import { Screen } from '../../src/cli/screen.js';

function printed(columns, print) {
  const lines = [];
  print(new Screen({ columns, write: (text) => lines.push(text) }));
  return lines.join('');
}

it.each([30, 100])("keeps a user's names from driving a terminal of %i columns", (columns) => {
  const name = 'a\x1b[2Jb\u202e';
  const text = printed(columns, (screen) => {
    screen.table([name, name], [[name, name]]);
    screen.facts([[name, name]]);
    screen.list(name, [name]);
  });
  expect(text.replaceAll('\n', '')).not.toMatch(/[\p{Cc}\p{Bidi_Control}]/u);
});

it('puts a text under a label that leaves it no room', () => {
  const label = 'x'.repeat(70);
  expect(printed(80, (screen) => screen.facts([[label, 'some words to wrap']]))).toBe(
    `${label}\n  some words to wrap\n`,
  );
});

it('draws chains with one entry and one remedy as one tree', () => {
  const chain = (line, worstCase = 1) => {
    const path = line.split(' ');
    const hops = path
      .slice(1)
      .map((callee, i) => ({ kind: 'call', caller: path[i], callee, maxAttempts: 1, amplification: 1 }));
    return { path, hops, worstCase, bestCut: null };
  };
  const chains = [chain('web pay', 3), chain('web cart db'), chain('web ads'), chain('web cart cache')];
  const text = printed(100, (screen) => printChains(screen, chains, []));
  expect(text.replace(/ +1× .*/g, '')).toBe(`
  web  (worst case 3×)
  └─ pay

  web  (worst case 1×)
  ├─ cart
  │  ├─ db
  │  └─ cache
  └─ ads
`);
});

it('never breaks a command, or a figure from its unit', () => {
  expect(printed(14, (screen) => screen.say('It took 1.5 ms, or so.'))).toBe('It took\n1.5 ms, or so.\n');
  expect(printed(30, (screen) => screen.say('Start it with `node --import x`, then.'))).toBe(
    'Start it with\n`node --import x`, then.\n',
  );
});
