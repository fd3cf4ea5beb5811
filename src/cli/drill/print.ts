/** A drill in the terminal: one line a second while it runs, and a summary at the end. */

import { sumOf } from '../../analysis/lists.js';
import { formatCount, formatShare, formatTimes } from '../../conventions/format.js';
import type { DrillResult, Traces } from '../../drill/rehearsal/result.js';
import type { Progress } from '../../drill/rehearsal/run-drill.js';
import {
  countedTitle,
  describeSetup,
  MAX_CHAINS_SHOWN,
  moreChains,
  OBSERVATIONS,
  phaseTable,
  USERS_COUNT_ON_ARRIVAL,
} from '../../drill/rehearsal/wording.js';
import { bar, type Fact, type Screen } from '../screen.js';

const MAX_TIMELINE_ROWS = 30;

/** On a terminal, each second overwrites the last line of its phase. A log gets a line for every second. */
export function progressPrinter(screen: Screen): (progress: Progress) => void {
  let lastPhase: string | undefined;
  return ({ second, phase, arrivals, succeeded, failed }) => {
    if (process.stderr.isTTY && phase === lastPhase) process.stderr.write('\x1b[A\x1b[2K');
    lastPhase = phase;
    const load = screen.width < 64 ? `${arrivals}/s` : `${arrivals}/s at the proxy`;
    const text = `${String(second + 1).padStart(3)} s  ${phase.padEnd(8)}  ${load}; users ${succeeded} ok, ${failed} failed`;
    screen.line(screen.colors.dim(text.slice(0, screen.width - 1)));
  };
}

export function printSummary(screen: Screen, result: DrillResult): void {
  const { bold, green, red, yellow } = screen.colors;
  screen.say(result.name, bold);
  screen.say(describeSetup(result));
  screen.line();
  printTimeline(screen, result);
  screen.say(USERS_COUNT_ON_ARRIVAL, screen.colors.dim);
  screen.line();
  const { header, rows } = phaseTable(result);
  screen.table(header, rows);
  screen.line();
  screen.facts(OBSERVATIONS.map(([label, describe]) => [label, describe(result)]));
  if (result.traces?.spans) printTraces(screen, result.traces);
  screen.line();
  for (const warning of result.warnings) screen.say(`warning: ${warning}`, yellow);
  for (const { expected, measured, met } of result.expectations)
    screen.say(`${expected}: ${measured}`, String, met ? green('met     ') : red('MISSED  '));

  const missed = result.expectations.filter(({ met }) => !met).length;
  const verdicts = {
    passed: () => screen.say('Passed.', (text) => bold(green(text))),
    failed: () =>
      screen.say(`Failed: ${missed} of ${result.expectations.length} missed.`, (text) => bold(red(text))),
    measured: () => screen.say('Nothing was judged: add "expect" to the file to set the exit code.'),
    interrupted: () => screen.say('Interrupted. The faults were lifted, and nothing was judged.', yellow),
  };
  verdicts[result.verdict]();
}

function printTimeline(screen: Screen, result: DrillResult): void {
  const { timeline } = result;
  const secondsPerRow = Math.ceil(timeline.length / MAX_TIMELINE_ROWS);
  const rows = timeline
    .filter(({ second }) => second % secondsPerRow === 0)
    .map(({ second, phase }) => {
      const seconds = timeline.slice(second, second + secondsPerRow);
      const total = (key: 'users' | 'unfinished' | 'succeeded' | 'arrivals') =>
        sumOf(seconds, (one) => one[key]);
      const finished = total('users') - total('unfinished');
      const success = finished ? total('succeeded') / finished : null;
      return { second, phase, success, perSecond: total('arrivals') / seconds.length };
    });
  const peak = Math.max(1, ...rows.map(({ perSecond }) => perSecond));
  const lay = (time: string, phase: string, success: string, load: string) =>
    `${time.padStart(5)}  ${phase.padEnd(8)} ${success.padStart(8)}  ${load}`;
  screen.line(screen.colors.dim(lay('Time', 'Phase', 'Success', `${countedTitle(result)}/s`)));
  for (const [i, { second, phase, success, perSecond }] of rows.entries()) {
    const paint = phase === 'fault' ? screen.colors.yellow : screen.colors.blue;
    const load = `${formatCount(perSecond).padStart(5)} ${paint(bar(perSecond / peak, screen.width - 33))}`;
    screen.line(lay(`${second} s`, phase === rows[i - 1]?.phase ? '' : phase, formatShare(success), load));
  }
}

function printTraces(screen: Screen, { chains, findings, caveats }: Traces): void {
  screen.line();
  screen.facts([
    ...chains
      .slice(0, MAX_CHAINS_SHOWN)
      .map(
        ({ path, hops, worstCase }): Fact => [
          'Chain',
          `${path.join(' → ')}: up to ${hops.map((hop) => hop.maxAttempts).join(', ')} attempts; worst case ${formatTimes(worstCase)}.`,
        ],
      ),
    ...(chains.length > MAX_CHAINS_SHOWN ? [['', moreChains(chains)] satisfies Fact] : []),
    ...findings.map(
      ({ rule, message, evidence, fix }): Fact => ['Finding', `${rule}: ${message} ${evidence} ${fix}`],
    ),
    ...caveats.map((caveat): Fact => ['Note', caveat]),
  ]);
}
