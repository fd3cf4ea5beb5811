/** Everything that the demo says. It is written for a reader who has read nothing else. */

import { formatCount, formatDuration, formatShare, formatTimes } from '../../conventions/format.js';
import { SERVICES } from '../../drill/chain/chain.js';
import { WAITS_MS } from '../../drill/chain/clients.js';
import type { ScenarioRun } from '../../drill/chain/run-scenario.js';
import { LIBRARIES, type Moment, OUTAGE } from '../../drill/demo/act.js';
import type { Alert } from '../../drill/demo/watch.js';
import { MAX_LAG_MS } from '../../drill/load.js';
import { formatRecovery } from '../../drill/recovery.js';
import type { Phase } from '../../drill/score.js';
import { bar, type Screen } from '../screen.js';

const ATTEMPTS = WAITS_MS.length + 1;
const WORST_CASE = ATTEMPTS ** 3;

const SCRIPT = {
  observe: {
    title: 'Act 1: the storm',
    setting:
      'The agent only watches (STORMGAUGE_MODE=observe, the default). While all is well, one user means one request to the db.',
    fault: `The db breaks. Retries multiply: ${ATTEMPTS} × ${ATTEMPTS} × ${ATTEMPTS} = ${WORST_CASE} requests for each user.`,
    recovery: 'The db is healed.',
  },
  protect: {
    title: 'Act 2: the same fault, with protection',
    setting: 'The same code and retry libraries, restarted with STORMGAUGE_MODE=protect.',
    fault: 'The db breaks. The agents see that retries do not help, and stop them.',
    recovery: 'The db is healed. A probe notices, and traffic flows again.',
  },
};

interface Outcome {
  run: ScenarioRun;
  alerts: Alert[];
}

export class Narrator {
  readonly #screen: Screen;
  #script = SCRIPT.observe;
  #phase: Phase = 'baseline';
  #fault = { startMs: 0, endMs: 0 };
  #needsHeader = true;
  #muted = false;

  constructor(screen: Screen) {
    this.#screen = screen;
  }

  introduce(pageUrl: string): void {
    const screen = this.#screen;
    screen.say('stormgauge demo: a real retry storm, in under a minute', screen.colors.bold);
    screen.line();
    screen.say(`users → ${SERVICES.join(' → ')}`, screen.colors.cyan, '  ');
    screen.line();
    const libraries = [...new Set(Object.values(LIBRARIES))].join(' or ');
    screen.say(
      `Four processes on this machine serve ${OUTAGE.usersPerSecond} users a second. Each service tries the next up to ${ATTEMPTS} times, with ${libraries}. Each runs under the stormgauge agent, which sends traces to a collector. Every figure below is measured.`,
    );
    screen.line();
    screen.say(`Watch it in a browser too: ${pageUrl}/`);
  }

  beginAct(mode: keyof typeof SCRIPT): void {
    this.#script = SCRIPT[mode];
    this.#screen.heading(this.#script.title);
    this.#screen.say(this.#script.setting);
  }

  start(startMs: number, endMs: number): void {
    this.#fault = { startMs, endMs };
    this.#phase = 'baseline';
    this.#needsHeader = true;
  }

  second({ second, nextPhase, arrivals, success }: Moment): void {
    const screen = this.#screen;
    const { dim, green, red, yellow } = screen.colors;
    const shown = screen.width < 72 ? (['db'] as const) : SERVICES;
    const lay = (time: string, ok: string, cells: string[]) =>
      `${time.padStart(4)} ${ok.padStart(9)}${shown.map((name, i) => cells[i]?.padStart(Math.max(name.length, 3) + 2)).join('')}  `;
    if (this.#needsHeader) {
      screen.line();
      screen.line(dim(`${' '.repeat(16)}requests a second at`));
      screen.line(dim(`${lay('time', 'users ok', [...shown])}db load per user`));
      this.#needsHeader = false;
    }
    const load = arrivals.db / OUTAGE.usersPerSecond;
    const figures = lay(
      `${second} s`,
      success === null ? 'waiting' : formatShare(success),
      shown.map((name) => String(arrivals[name])),
    );
    const paint = load >= 2 ? red : green;
    const drawn = bar(load / WORST_CASE, screen.width - figures.length - 7);
    screen.line(figures + paint(`${formatTimes(load).padStart(5)} ${drawn}`));
    if (nextPhase !== this.#phase && nextPhase !== 'baseline')
      screen.say(this.#script[nextPhase], yellow, '  ▸  ');
    this.#phase = nextPhase;
  }

  alert({ status, labels, annotations, receivedAtMs }: Alert): void {
    if (this.#muted) return;
    const screen = this.#screen;
    const { bold, green, red, yellow } = screen.colors;
    const name = `${labels.alertname}, ${labels.severity}, root cause ${labels.root_cause}`;
    const sinceFault = `${formatDuration(receivedAtMs - this.#fault.startMs)} after the db broke`;
    if (labels.severity !== 'critical') {
      if (status === 'firing') screen.say(`Webhook, ${sinceFault}: ${name}.`, yellow, '  ▸  ');
      return;
    }
    const paint = status === 'firing' ? red : green;
    const margin = paint('  ┃  ');
    const title =
      status === 'firing'
        ? `ALERT by webhook, ${sinceFault}`
        : `RESOLVED by webhook, ${formatDuration(receivedAtMs - this.#fault.endMs)} after the db healed`;
    screen.line();
    screen.say(title, (text) => bold(paint(text)), margin, 5);
    screen.say(name, String, margin, 5);
    if (status === 'firing') {
      const facts = Object.entries({
        Summary: annotations.summary,
        Chain: annotations.chain,
        'Cut first': annotations.cut_first,
        'Example trace': annotations.example_trace_id,
      });
      screen.facts(
        facts.filter((fact): fact is [string, string] => !!fact[1]),
        margin,
        5,
      );
    }
    screen.line();
  }

  /** Once the services are gone the collector may still speak, but no longer about the demo. */
  mute(): void {
    this.#muted = true;
  }

  conclude(before: Outcome, after: Outcome, contained?: { summary: string }): void {
    this.mute();
    const screen = this.#screen;
    const row = (label: string, figure: (outcome: Outcome) => string | number) => [
      label,
      `${figure(before)}`,
      `${figure(after)}`,
    ];
    screen.heading(`Before and after, over the ${formatDuration(OUTAGE.faultMs)} outage`);
    screen.table(
      ['', 'observe', 'protect'],
      [
        row('Requests sent to the broken db', ({ run }) => formatCount(run.phases.fault.arrivals)),
        row('  per user', ({ run }) => formatTimes(run.phases.fault.load)),
        row('  in the worst second', ({ run }) => Math.max(...run.timeline.map(({ arrivals }) => arrivals))),
        row("A user's wait (median)", ({ run }) => formatDuration(run.phases.fault.p50Ms)),
        row('Users served', ({ run }) => formatShare(run.phases.fault.success)),
        row('Recovery once the db healed', ({ run }) => formatRecovery(run.recoveryMs)),
        row(
          'Critical alerts',
          ({ alerts }) =>
            alerts.filter((one) => one.status === 'firing' && one.labels.severity === 'critical').length,
        ),
      ],
    );
    screen.line();
    screen.say(
      'Nobody is served while the db is down. Those counted as served came late, and were still retrying when it healed. And this db heals on cue: a real one, under the load of act 1, may never get back up.',
    );
    screen.line();
    if (contained) screen.say(`The collector shows act 2 as contained: ${contained.summary}`);
    if (Math.max(before.run.lagP99Ms, after.run.lagP99Ms) > MAX_LAG_MS)
      screen.say('This machine was busy, so the timings are rough.', screen.colors.yellow);
    screen.heading('Try it on your own services');
    screen.line('  npx stormgauge analyze traces.json');
    screen.line('  npx stormgauge collect');
    screen.line('  node --import stormgauge/register app.js');
  }
}
