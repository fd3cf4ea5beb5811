/** Everything that the demo says. It is written for a reader who has read nothing else. */

import type { Order } from '../../collector/control/api-types.js';
import { formatCount, formatDuration, formatShare, formatTimes } from '../../conventions/format.js';
import { SERVICES } from '../../drill/chain/chain.js';
import { WAITS_MS } from '../../drill/chain/clients.js';
import { type Figures, LIBRARIES, type Moment, USERS_PER_SECOND } from '../../drill/demo/act.js';
import type { ReceivedAlert } from '../../drill/demo/watch.js';
import { MAX_LAG_MS } from '../../drill/load.js';
import { bar, type Fact, type Screen } from '../screen.js';

const ATTEMPTS = WAITS_MS.length + 1;
const WORST_CASE = ATTEMPTS ** 3;
/** While the storm waits for a click, fewer rows keep the link on the screen. */
const SECONDS_PER_ROW_WAITING = 4;

const SCENES = {
  storm: {
    title: 'Act 1: the storm, and one order to stop it',
    setting:
      'The agent only watches (STORMGAUGE_MODE=observe, the default). While all is well, one user means one request to the db.',
    down: `The db breaks. Retries multiply: ${ATTEMPTS} × ${ATTEMPTS} × ${ATTEMPTS} = ${WORST_CASE} requests for each user.`,
    up: 'The db is healed.',
  },
  outage: {
    title: 'Act 2: the same outage, with protection',
    setting: 'The same code and retry libraries, restarted with STORMGAUGE_MODE=protect. Nobody has to act.',
    down: 'The db breaks. The agents hold calls back, and send only a few probes.',
    up: 'The db is healed. A probe notices, and traffic flows again.',
  },
  pause: {
    title: 'Act 3: a short pause, with protection',
    setting: 'Most faults are brief, like a restart or a failover. Protection must not fail a user for one.',
    down: 'The db pauses. Calls wait in their callers.',
    up: 'The db is back, and the calls that waited go on.',
  },
};

/** The annotations of an alert that the demo shows, by label. */
const ALERT_FACTS = {
  Summary: 'summary',
  Chain: 'chain',
  'Retried by': 'retried_by',
  'Cut first': 'cut_first',
  'Example trace': 'example_trace_id',
};

type Scene = keyof typeof SCENES;

export interface Results {
  /** `ordered` is null if the order was undone before it could be measured. */
  observe: { storm: Figures; ordered: Figures | null; criticalAlerts: number; lagP99Ms: number };
  protect: {
    outage: Figures;
    pause: Figures;
    recoveryMs: number | null;
    criticalAlerts: number;
    lagP99Ms: number;
  };
}

export class Narrator {
  #pageUrl = '';
  #fault = { startMs: 0, endMs: 0 };
  #needsHeader = true;
  #secondsPerRow = 1;
  #muted = false;

  constructor(
    private readonly screen: Screen,
    private readonly controlToken: string,
  ) {}

  introduce(pageUrl: string): void {
    const { screen } = this;
    this.#pageUrl = pageUrl;
    screen.say('stormgauge demo: a real retry storm, in a minute and a half', screen.colors.bold);
    screen.line();
    screen.say(`users → ${SERVICES.join(' → ')}`, screen.colors.cyan, '  ');
    screen.line();
    const libraries = [...new Set(Object.values(LIBRARIES))].join(' or ');
    screen.say(
      `Four processes on this machine serve ${USERS_PER_SECOND} users a second. Each service tries the next up to ${ATTEMPTS} times, with ${libraries}. Each runs under the stormgauge agent, which sends traces to a collector. Every figure below is measured.`,
    );
    screen.line();
    screen.say(`Open this now, to watch and to stop the storm yourself: ${this.#link('')}`);
  }

  beginAct(scene: Scene): void {
    this.screen.heading(SCENES[scene].title);
    this.screen.say(SCENES[scene].setting);
    this.#needsHeader = true;
  }

  dbDown(scene: Scene, atMs: number): void {
    this.#fault.startMs = atMs;
    this.#note(SCENES[scene].down);
  }

  dbUp(scene: Scene, atMs: number): void {
    this.#fault.endMs = atMs;
    this.#note(SCENES[scene].up);
  }

  invite({ annotations }: ReceivedAlert, waitMs: number): void {
    const { bold, cyan } = this.screen.colors;
    this.screen.say('Your turn. Open the incident, and click "Stop retries to db":', bold, '  ▸  ');
    this.screen.line(`     ${cyan(this.#link(`incidents/${annotations.incident_id}`))}`);
    const otherwise = `Or do nothing, and the demo gives that order in ${formatDuration(waitMs)}.`;
    this.screen.say(otherwise, String, '     ');
    this.screen.line();
    this.#secondsPerRow = SECONDS_PER_ROW_WAITING;
  }

  ownOrder(): void {
    this.#secondsPerRow = 1;
    this.#note('The demo orders the agents to stop retries to the db. Nothing restarts.');
  }

  order({ action, dependency, status }: Order, staysDownMs: number): void {
    this.#secondsPerRow = 1;
    const what = {
      active: `Your order is in force: ${action}, for ${dependency}. Try Undo too.`,
      resting: 'The order rests while a later one lasts.',
      suspended: 'The order is not in force, because control is off.',
      undone: "The order is undone, and the services' own retries are back.",
      lapsed: "The order has lapsed, and the services' own retries are back.",
    };
    this.#note(what[status]);
    this.#note(`The db stays down for ${formatDuration(staysDownMs)} more.`);
  }

  second({ second, arrivals, success }: Moment): void {
    if (second % this.#secondsPerRow !== 0) return;
    const { screen } = this;
    const { dim, green, red } = screen.colors;
    const shown = screen.width < 72 ? (['db'] as const) : SERVICES;
    const lay = (time: string, ok: string, cells: string[]) =>
      `${time.padStart(5)} ${ok.padStart(8)}${shown.map((name, i) => cells[i]?.padStart(Math.max(name.length, 3) + 2)).join('')}  `;
    if (this.#needsHeader) {
      screen.line();
      screen.line(dim(`${' '.repeat(16)}requests a second at`));
      screen.line(dim(`${lay('time', 'users ok', [...shown])}db load per user`));
      this.#needsHeader = false;
    }
    const load = arrivals.db / USERS_PER_SECOND;
    const figures = lay(
      `${second} s`,
      success === null ? 'waiting' : formatShare(success),
      shown.map((name) => String(arrivals[name])),
    );
    const paint = load >= 2 ? red : green;
    const drawn = bar(load / WORST_CASE, screen.width - figures.length - 7);
    screen.line(figures + paint(`${formatTimes(load).padStart(5)} ${drawn}`));
  }

  alert({ status, labels, annotations, receivedAtMs }: ReceivedAlert): void {
    if (this.#muted) return;
    const { screen } = this;
    const { bold, green, red } = screen.colors;
    const name = `${labels.alertname}, ${labels.severity}, root cause ${labels.root_cause}`;
    const sinceFault = `${formatDuration(receivedAtMs - this.#fault.startMs)} after the db broke`;
    if (labels.severity !== 'critical') {
      const what = annotations.kind === 'contained' ? 'a warning that the storm is contained' : name;
      if (status === 'firing') this.#note(`Webhook, ${sinceFault}: ${what}.`);
      return;
    }
    const paint = status === 'firing' ? red : green;
    const margin = paint('  ┃  ');
    const title =
      status === 'firing'
        ? `ALERT by webhook, ${sinceFault}`
        : `RESOLVED by webhook, ${formatDuration(receivedAtMs - this.#fault.endMs)} after the db healed`;
    screen.line();
    screen.say(title, (text) => bold(paint(text)), margin);
    screen.say(name, String, margin);
    const facts = Object.entries(ALERT_FACTS).map(([label, name]): Fact => [label, annotations[name] ?? '']);
    if (status === 'firing')
      screen.facts(
        facts.filter(([, text]) => text),
        margin,
      );
    screen.line();
  }

  /** Stops printing alerts. Those that come after the services have stopped are not part of the story. */
  mute(): void {
    this.#muted = true;
  }

  conclude({ observe, protect }: Results): void {
    this.mute();
    const { screen } = this;
    const row = (label: string, figure: (figures: Figures) => string) => [
      label,
      ...[observe.storm, observe.ordered, protect.outage].map((figures) => (figures ? figure(figures) : '–')),
    ];
    const { recoveryMs } = protect;
    const delay = recoveryMs === null ? 'only slowly' : formatDuration(recoveryMs);
    const recovery = recoveryMs === 0 ? 'as soon as' : `${delay} after`;
    screen.heading('Before and after, with the db down');
    screen.table(
      ['', 'observe', 'with the order', 'protect'],
      [
        row('Requests to the db, per user', ({ load }) => formatTimes(load)),
        row('  in the worst second', ({ peakPerSecond }) => formatCount(peakPerSecond)),
        row("A user's wait (median)", ({ p50Ms }) => formatDuration(p50Ms)),
        row('Measured over', ({ durationMs }) => formatDuration(durationMs)),
        ['Critical alerts', formatCount(observe.criticalAlerts), '', formatCount(protect.criticalAlerts)],
      ],
    );
    screen.line();
    screen.say(
      `Nobody can be served while the db is down, and a real one, under the load of act 1, may never get back up. Under protect, users were served again ${recovery} it healed.`,
    );
    screen.line();
    const { durationMs, succeeded, users, load } = protect.pause;
    screen.say(
      `Through the ${formatDuration(durationMs)} pause, protect served ${succeeded} of ${users} users, and sent the db ${formatTimes(load)} its usual load.`,
    );
    if (Math.max(observe.lagP99Ms, protect.lagP99Ms) > MAX_LAG_MS)
      screen.say('This machine was busy, so the timings are rough.', screen.colors.yellow);
    screen.heading('Try it on your own services');
    screen.line('  npx stormgauge analyze traces.json');
    screen.line('  npx stormgauge collect');
    screen.line('  node --import stormgauge-agent/register app.js');
  }

  #note(text: string): void {
    this.screen.say(text, this.screen.colors.yellow, '  ▸  ');
  }

  /** The token goes in the fragment, which a browser never sends. The page then takes it out of the address. */
  #link(route: string): string {
    return `${this.#pageUrl}/#/${route}?control-token=${this.controlToken}`;
  }
}
