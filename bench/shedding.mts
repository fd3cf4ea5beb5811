/** Overloads a server of known capacity from clients that time out and retry at once, under each defence. */
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { parseArgs } from 'node:util';
import { formatShare } from '../dist/conventions/format.js';
import { nowMs } from '../dist/drill/clock.js';
import { formatRecovery } from '../dist/drill/recovery.js';
import { score } from '../dist/drill/score.js';
import { type MixedPlan, type MixedResult, sendMixedLoad } from './lab/mixed-load.mts';
import { printMachine, printTable, target } from './report.mts';

const { values: flags } = parseArgs({
  options: {
    only: { type: 'string' },
    work: { type: 'string' },
    defence: { type: 'string' },
    seconds: { type: 'string', default: '20' },
  },
});
const runs = (part: string) => !flags.only || flags.only === part;
const DURATION_MS = Number(flags.seconds) * 1000;
const [BEFORE_MS, AFTER_MS] = [3000, 6000];

/** One request in five of the mix is slow, and its mean is that of the even work. */
const SERVERS = [
  { work: 'waits', workers: 8, evenMs: 50, fastMs: 10, slowMs: 210 },
  { work: 'burns', workers: 1, evenMs: 10, fastMs: 2, slowMs: 42 },
].filter(({ work }) => (flags.work ?? work) === work);
type Server = (typeof SERVERS)[number];
const capacityOf = ({ workers, evenMs }: Server) => (workers * 1000) / evenMs;

async function withServer<T>(server: Server, defence: string, use: (url: string) => Promise<T>): Promise<T> {
  const child = fork(
    new URL('shedding/server.cjs', import.meta.url),
    [JSON.stringify({ ...server, defence })],
    { execArgv: [] },
  );
  try {
    return await use((await once(child, 'message'))[0]);
  } finally {
    child.kill('SIGKILL');
  }
}

let serial = 0;
async function drive(plan: Pick<MixedPlan, 'requests' | 'stages'> & Partial<MixedPlan>) {
  const users: MixedResult[] = [];
  const personalise: MixedPlan['personalise'] = (request) => ({
    ...request,
    url: request.url.replace('{n}', String(serial++)),
  });
  await sendMixedLoad({
    timeoutMs: 1000,
    attempts: 3,
    seed: 1,
    startMs: nowMs(),
    personalise,
    onResult: (user) => users.push(user),
    ...plan,
  });
  return users;
}
const servedShare = (users: MixedResult[]) => users.filter(({ ok }) => ok).length / users.length;

async function overload(server: Server, url: string) {
  const capacity = capacityOf(server);
  const startMs = nowMs();
  const [faultStartMs, faultEndMs] = [startMs + BEFORE_MS, startMs + BEFORE_MS + DURATION_MS];
  const stages = [
    { perSecond: capacity / 2, durationMs: BEFORE_MS },
    { perSecond: capacity * 3, durationMs: DURATION_MS },
    { perSecond: capacity / 2, durationMs: AFTER_MS },
  ];
  const users = await drive({ requests: [{ url: `${url}/even/{n}?ms=${server.evenMs}` }], stages, startMs });
  const inTime = users.filter(
    ({ ok, startMs, durationMs }) =>
      ok && startMs + durationMs >= faultStartMs && startMs + durationMs < faultEndMs,
  );
  const { recoveryMs } = score({
    users,
    arrivalsMs: [],
    startMs,
    faultPeriods: [{ fromMs: faultStartMs, toMs: faultEndMs }],
    endMs: faultEndMs + AFTER_MS,
  });
  return { goodput: inTime.length / ((capacity * DURATION_MS) / 1000), recoveryMs };
}

printMachine();

if (runs('overload')) {
  const results = [];
  for (const server of SERVERS)
    for (const defence of flags.defence ? [flags.defence] : ['none', 'under-pressure', 'stormgauge'])
      results.push({
        work: server.work,
        defence,
        ...(await withServer(server, defence, (url) => overload(server, url))),
      });
  printTable(
    ['Work', 'Defence', 'Answered in time, of capacity', 'Recovery'],
    results.map(({ work, defence, goodput, recoveryMs }) => [
      work === 'waits' ? 'waits' : 'burns CPU',
      defence,
      formatShare(goodput),
      formatRecovery(recoveryMs),
    ]),
  );
  for (const { work, goodput, recoveryMs } of results.filter(({ defence }) => defence === 'stormgauge')) {
    target(`work that ${work}: at least 90% of capacity answered in time`, goodput >= 0.9);
    target(`work that ${work}: normal service within 2 s`, recoveryMs !== null && recoveryMs <= 2000);
  }
}

for (const server of runs('normal') ? SERVERS : []) {
  const users = await withServer(server, 'stormgauge', (url) =>
    drive({
      requests: [
        { url: `${url}/fast/{n}?ms=${server.fastMs}`, weight: 4 },
        { url: `${url}/slow/{n}?ms=${server.slowMs}` },
      ],
      stages: [{ perSecond: capacityOf(server) * 0.7, durationMs: DURATION_MS * 2 }],
      attempts: 1,
    }),
  );
  const shed = users.filter(({ outcome }) => outcome === '503').length;
  target(
    `work that ${server.work}: under 0.1% shed at 70% of capacity (${shed} of ${users.length})`,
    shed < users.length / 1000,
  );
}

for (const server of runs('fairness') ? SERVERS.filter(({ work }) => work === 'waits') : []) {
  for (const defence of ['none', 'stormgauge, fair']) {
    const [polite] = await withServer(server, defence, (url) => {
      const client = (key: string, share: number, attempts: number) =>
        drive({
          requests: [{ url: `${url}/even/{n}?ms=${server.evenMs}`, headers: { 'x-api-key': key } }],
          stages: [{ perSecond: capacityOf(server) * share, durationMs: DURATION_MS }],
          attempts,
        });
      return Promise.all([client('polite', 0.2, 1), client('flood', 3, 3)]);
    });
    const share = formatShare(servedShare(polite));
    if (defence === 'none') console.log(`       a polite client beside a flood, undefended: ${share}`);
    else target(`a polite client beside a flood keeps 99% (${share})`, servedShare(polite) >= 0.99);
  }
}
