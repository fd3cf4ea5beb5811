/** A comparison in a terminal: a table for each fault, then each variant's run as small charts. */
import { formatCount, formatDuration } from '../../conventions/format.js';
import {
  type Comparison,
  hasUsersOverTime,
  loadsOf,
  summariesOf,
} from '../../drill/simulation/comparison.js';
import { describeOutcome } from '../../drill/simulation/outcome.js';
import type { Fact, Screen } from '../screen.js';

const LEVELS = '·▁▂▃▄▅▆▇█';

export function printComparison(screen: Screen, comparison: Comparison): void {
  const { bold, dim } = screen.colors;
  screen.say(comparison.title, bold);
  screen.say(comparison.lesson ?? describeOutcome(comparison));
  screen.line();
  for (const sentence of comparison.setup) screen.say(sentence);
  for (const { title, header, rows, legend } of summariesOf(comparison)) {
    screen.heading(title);
    screen.table(header, rows);
    screen.line();
    screen.say(legend, dim);
  }
  printCharts(screen, comparison);
}

function printCharts(screen: Screen, comparison: Comparison): void {
  const { variants, faults } = comparison;
  const seconds = variants[0]?.timeline ?? [];
  const indent = screen.indentBeside([...variants.map(({ name }) => name), 'fault']) ?? 2;
  const step = Math.ceil(seconds.length / Math.max(10, screen.width - indent));
  const cells = <T>(values: T[], draw: (group: T[]) => string) =>
    Array.from({ length: Math.ceil(values.length / step) }, (_, cell) =>
      draw(values.slice(cell * step, (cell + 1) * step)),
    ).join('');
  const level = (share: number) => LEVELS.charAt(Math.ceil(share * (LEVELS.length - 1)));
  const marks = cells(seconds, (group) => (group.some(({ phase }) => phase === 'fault') ? '━' : '·'));
  const draw = (title: string, rows: Fact[]) => {
    screen.heading(title);
    screen.facts(faults.length > 0 ? [...rows, ['fault', marks]] : rows);
  };

  for (const { service, series } of loadsOf(comparison)) {
    const peak = Math.max(1, ...series.flatMap(({ values }) => values));
    draw(
      `Requests reaching ${service} (top: ${formatCount(peak)} a second; a mark is ${formatDuration(step * 1000)})`,
      series.map(({ label, values }) => [label, cells(values, (group) => level(Math.max(...group) / peak))]),
    );
  }
  if (hasUsersOverTime(comparison))
    draw(
      'Users served (top: 100%)',
      variants.map(({ name, timeline }) => [
        name,
        cells(timeline, (group) => level(Math.min(...group.map(({ success }) => success ?? 1)))),
      ]),
    );
}
