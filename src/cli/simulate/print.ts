/** A comparison in a terminal: the table, then each variant's run as two small charts. */
import { formatCount } from '../../drill/format.js';
import {
  type Comparison,
  hasUsersOverTime,
  legendOf,
  peakOf,
  summaryOf,
} from '../../drill/simulation/comparison.js';
import type { Fact, Screen } from '../screen.js';

const LEVELS = '·▁▂▃▄▅▆▇█';

export function printComparison(screen: Screen, comparison: Comparison): void {
  const { title, lesson, watch, variants } = comparison;
  const { bold, dim } = screen.colors;
  const { header, rows } = summaryOf(comparison);
  screen.say(title, bold);
  if (lesson) screen.say(lesson);
  screen.line();
  screen.table(header, rows);
  screen.line();
  screen.say(legendOf(comparison), dim);

  const seconds = variants[0]?.timeline ?? [];
  const indent = screen.indentBeside([...variants.map(({ name }) => name), 'fault']) ?? 2;
  const step = Math.ceil(seconds.length / Math.max(10, screen.width - indent));
  const cells = <T>(values: T[], draw: (group: T[]) => string) =>
    Array.from({ length: Math.ceil(values.length / step) }, (_, cell) =>
      draw(values.slice(cell * step, (cell + 1) * step)),
    ).join('');
  const level = (share: number) => LEVELS.charAt(Math.ceil(share * (LEVELS.length - 1)));
  const peak = Math.max(1, ...variants.map(peakOf));
  const marks = cells(seconds, (group) => (group.some(({ phase }) => phase === 'fault') ? '━' : '·'));
  const faultRow: Fact[] = comparison.fault ? [['fault', marks]] : [];

  screen.heading(`Requests reaching ${watch} (top: ${formatCount(peak)} a second; a mark is ${step} s)`);
  screen.facts([
    ...variants.map(
      ({ name, timeline }): Fact => [
        name,
        cells(timeline, (group) => level(Math.max(...group.map(({ arrivals }) => arrivals)) / peak)),
      ],
    ),
    ...faultRow,
  ]);
  if (!hasUsersOverTime(comparison)) return;
  screen.heading('Users served (top: 100%)');
  screen.facts([
    ...variants.map(
      ({ name, timeline }): Fact => [
        name,
        cells(timeline, (group) => level(Math.min(...group.map(({ success }) => success ?? 1)))),
      ],
    ),
    ...faultRow,
  ]);
}
