import { expect, it } from 'vitest';
import { launch } from '../../support/agent-process.js';
import { startDependency } from '../../support/mock-dependency.js';

/** Each job runs twice against a dependency that always fails, and then calls `done`. */
const JOBS = {
  'a loop in setInterval': [
    4,
    `let runs = 0; const timer = setInterval(async () => {
    const run = ++runs; if (run === 2) clearInterval(timer);
    for (let n = 0; n < 3; n++) await fetch(url);
    finished();
  }, 200);`,
  ],
  'a retry that waits by callback': [
    4,
    `for (const delay of [1, 200]) setTimeout(() => {
    const attempt = (left) => fetch(url).then(() => (left ? setTimeout(() => attempt(left - 1), 5) : finished()));
    attempt(2);
  }, delay);`,
  ],
  'a bound job whose retry waits by a bound method': [
    4,
    `const job = {
    run() { this.attempt(2); },
    attempt(left) { fetch(url).then(() => (left ? setTimeout(this.attempt.bind(this, left - 1), 5) : finished())); },
  };
  for (const delay of [1, 200]) setTimeout(job.run.bind(job), delay);`,
  ],
  'a poll that binds itself anew for each run': [
    0,
    `let runs = 0; async function poll() { await fetch(url); finished(); if (++runs < 2) setTimeout(poll.bind(this), 5); } setTimeout(poll.bind({}));`,
  ],
  'a poll in setInterval': [
    0,
    `let runs = 0; const timer = setInterval(() => { if (++runs === 2) clearInterval(timer); fetch(url).then(finished); }, 200);`,
  ],
  'a poll that sets its own next timer': [
    0,
    `let runs = 0; const poll = async () => { await fetch(url); finished(); if (++runs < 2) setTimeout(() => poll(), 5); }; setTimeout(() => poll());`,
  ],
};

it.concurrent.for(Object.keys(JOBS))(
  'counts the retries of %s, with no scope of its own',
  async (name, { expect, onTestFinished }) => {
    const [retries, source] = JOBS[name];
    const db = await startDependency(503);
    const script = `const url = process.env.URL; let ended = 0; const finished = () => ++ended === 2 && console.log('done');
    process.stdin.resume(); ${source}`;
    const app = launch({ files: { 'app.cjs': script }, env: { URL: db.url } });
    onTestFinished(() => Promise.all([app.stop(), db.close()]));
    await app.printed(/(done)/);
    expect([await app.metric('calls_total'), await app.metric('retries_total')]).toEqual([2, retries]);
  },
);

it('leaves timers as they were', async () => {
  const script = `import timers, { setTimeout as named } from 'node:timers';
    import { promisify } from 'node:util';
    const seen = [named === setTimeout, timers.setInterval === setInterval, setTimeout.name, await promisify(setTimeout)(1, 'value')];
    try { setTimeout('text'); } catch (error) { seen.push(error.code); }
    const timer = setTimeout(function (...args) { console.log(JSON.stringify([...seen, this === timer, args])); }, 1, 'a', 'b');`;
  const app = launch({ files: { 'app.mjs': script } });
  await app.exited;
  expect(JSON.parse(app.output.stdout)).toEqual([
    true,
    true,
    'setTimeout',
    'value',
    'ERR_INVALID_ARG_TYPE',
    true,
    ['a', 'b'],
  ]);
});
