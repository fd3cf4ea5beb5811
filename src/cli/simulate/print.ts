/** A comparison in a terminal: the table, then each variant's run as two small charts. */
import { type Comparison, legendOf, peakOf, summaryOf } from '../../drill/simulation/comparison.js';
import type { Screen } from '../screen.js';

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
  const labelWidth = Math.max(...variants.map(({ name }) => name.length)) + 2;
  const step = Math.ceil(seconds.length / Math.max(10, screen.width - (screen.width < 60 ? 2 : labelWidth)));
  const cells = <T>(values: T[], draw: (group: T[]) => string) =>
    Array.from({ length: Math.ceil(values.length / step) }, (_, cell) =>
      draw(values.slice(cell * step, (cell + 1) * step)),
    ).join('');
  const level = (share: number) => LEVELS.charAt(Math.ceil(share * (LEVELS.length - 1)));
  const peak = Math.max(1, ...variants.map(peakOf));
  const marks = cells(seconds, (group) => (group.some(({ phase }) => phase === 'fault') ? '━' : '·'));
  const faultRow: [string, string][] = comparison.fault ? [['fault', marks]] : [];

  screen.line();
  screen.say(
    `Requests reaching ${watch} (top: ${peak.toLocaleString('en')} a second; a mark is ${step} s)`,
    bold,
  );
  screen.facts([
    ...variants.map(({ name, timeline }): [string, string] => [
      name,
      cells(timeline, (group) => level(Math.max(...group.map(({ arrivals }) => arrivals)) / peak)),
    ]),
    ...faultRow,
  ]);
  // A single burst of users has no course over time.
  if (seconds.filter(({ users }) => users > 0).length < 2) return;
  screen.line();
  screen.say('Users served (top: 100%)', bold);
  screen.facts([
    ...variants.map(({ name, timeline }): [string, string] => [
      name,
      cells(timeline, (group) => level(Math.min(...group.map(({ success }) => success ?? 1)))),
    ]),
    ...faultRow,
  ]);
}
