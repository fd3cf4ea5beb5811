import { describe, expect, it } from 'vitest';
import { seededRandom } from '../../../src/drill/random.js';
import { VirtualClock } from '../../../src/drill/simulation/virtual-clock.js';
import { LoopBacklog } from '../../../src/policy/inbound/loop-backlog.js';
import { Shedder } from '../../../src/policy/inbound/shedder.js';

/**
 * A pool of workers behind an adaptive shedder, on a virtual clock. Users arrive at random and wait a
 * second. `work` gives a request's route and how long it takes; `rate` gives arrivals a second.
 */
function serve({ workers, work, rate, seconds, seed = 1 }) {
  const clock = new VirtualClock();
  const random = seededRandom(seed);
  const shedder = new Shedder('adaptive', (act) => clock.after(0, act));
  const requests = [];
  const waiting = [];
  let busy = 0;
  const startWaiting = () => {
    while (busy < workers && waiting.length > 0) {
      const job = waiting.shift();
      busy++;
      clock.after(job.workMs, () => {
        busy--;
        job.end('served');
        startWaiting();
      });
    }
  };
  const arrive = () => {
    const atMs = clock.nowMs;
    const [route, workMs] = work(random, atMs / 1000);
    const request = { atMs, route, result: undefined };
    const slot = shedder.admit(route, 1, false, atMs);
    const end = (ending) => {
      request.result ??= ending;
      shedder.release(slot, ending, clock.nowMs);
    };
    requests.push(request);
    if (!slot) request.result = 'shed';
    else {
      waiting.push({ workMs, end });
      clock.after(1000, () => end('gave-up'));
      startWaiting();
    }
    if (atMs < seconds * 1000) clock.after((-Math.log(1 - random()) * 1000) / rate(atMs / 1000), arrive);
  };
  arrive();
  clock.runUntil((seconds + 2) * 1000);
  return (from, to, result, route = undefined) => {
    const all = requests.filter(
      (each) => each.atMs >= from * 1000 && each.atMs < to * 1000 && (route ?? each.route) === each.route,
    );
    const count = all.filter((each) => each.result === result).length;
    return { perSecond: count / (to - from), share: count / all.length };
  };
}

const exponential = (random, meanMs) => -Math.log(1 - random()) * meanMs;
const SERVERS = [
  ['steady work', 8, 40, () => ['a', 40]],
  ['one worker', 1, 20, () => ['a', 20]],
  ['many workers', 100, 100, () => ['a', 100]],
  ['slow work', 20, 300, () => ['a', 300]],
  ['work of random length', 8, 40, (random) => ['a', exponential(random, 40)]],
  ['fast and slow routes', 8, 44, (random) => (random() < 0.8 ? ['fast', 5] : ['slow', 200])],
];

describe.each(SERVERS)('a server with %s', (_, workers, meanMs, work) => {
  const capacity = (workers * 1000) / meanMs;

  it.each([1.3, 3])('keeps serving at %f times its capacity, and is back to normal 2 s after', (times) => {
    const count = serve({
      workers,
      work,
      seconds: 30,
      rate: (at) => capacity * (at >= 5 && at < 25 ? times : 0.5),
    });
    expect(count(8, 25, 'served').perSecond / capacity).toBeGreaterThan(times === 3 ? 0.9 : 0.85);
    expect(count(27, 30, 'served').share).toBeGreaterThan(0.99);
  });

  it('sheds next to nothing at 70% of its capacity', () => {
    const seconds = Math.ceil(20_000 / capacity);
    expect(
      serve({ workers, work, seconds, rate: () => capacity * 0.7 })(0, seconds, 'shed').share,
    ).toBeLessThan(0.001);
  });
});

it('copes with an overload from its very first request', () => {
  const count = serve({ workers: 8, work: () => ['a', 40], seconds: 10, rate: () => 600 });
  expect(count(0, 10, 'served').perSecond).toBeGreaterThan(180);
});

it('sheds nothing when the work slows tenfold and there is room for it', () => {
  const count = serve({
    workers: 1e6,
    work: (_, at) => ['a', at < 5 ? 30 : 300],
    seconds: 20,
    rate: () => 200,
  });
  expect(count(0, 20, 'shed').share).toBe(0);
});

it('stops shedding within seconds when it took an uneven slowdown for a queue', () => {
  const work = (random, at) => ['a', at < 5 ? 5 : 100 + random() * 800];
  expect(serve({ workers: 1e6, work, seconds: 30, rate: () => 500 })(17, 30, 'shed').share).toBe(0);
});

it('keeps serving its other routes while one hangs', () => {
  const work = (random, at) => (random() < 0.3 ? ['hung', at < 5 ? 30 : 60_000] : ['well', 30]);
  expect(serve({ workers: 1e6, work, seconds: 20, rate: () => 200 })(0, 20, 'served', 'well').share).toBe(1);
});

describe('work that burns CPU', () => {
  /** Gives the share admitted in each turn of the event loop. An admitted request takes `workMs`. */
  function turns(sizes, workMs, isNewConnection) {
    let afterTurn;
    let nowMs = 0;
    const backlog = new LoopBacklog((act) => {
      afterTurn = act;
    });
    return sizes.map((size) => {
      let admitted = 0;
      for (let count = 0; count < size; count++) {
        const admits = backlog.admits(isNewConnection, 1, nowMs);
        nowMs += admits ? workMs : 0.1;
        if (admits) admitted++;
      }
      afterTurn();
      return admitted;
    });
  }

  it('cuts turns short once one has run for half a second', () => {
    expect(turns([30, 100, 100, 5], 10, false)).toEqual([30, 51, 11, 5]);
  });

  it('takes a few long tasks for no overload', () => {
    expect(turns([3, 3, 3], 2000, false)).toEqual([3, 3, 3]);
  });

  it('empties a listen queue that has stood for long, and not one that clears by itself', () => {
    const burst = [...new Array(100).fill(1), 0, 0, 0];
    expect(turns([...burst, ...burst], 10, true).filter(Boolean)).toHaveLength(200);
    expect(turns([...new Array(300).fill(1), 0, 0, 0, 1], 10, true).filter(Boolean)).toHaveLength(152);
  });

  it('refuses until a deep listen queue is empty, but not for ever', () => {
    const admittedOf = (queued) => turns(new Array(queued).fill(1), 10, true).filter(Boolean).length;
    expect(admittedOf(20_000)).toBe(151);
    expect(admittedOf(40_000)).toBeGreaterThan(170);
  });
});
