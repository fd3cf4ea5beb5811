// Control on a fake clock, with made traffic and agents that are only a list of what they were sent.
import { describe, expect, it } from 'vitest';
import { blankSecond } from '../../../src/analysis/activity.js';
import { Control } from '../../../src/collector/control/control.js';
import { SILENT } from '../../../src/collector/log.js';
import { Collection } from '../../../src/collector/store/collection.js';
import { RECOVERED } from '../../../src/conventions/control/documents.js';
import { jsonMessage } from '../../../src/conventions/control/opamp.js';
import { introduction, ordersIn } from '../../support/control.js';

const HEALTHY = { attempts: 10 };
/** A hop that makes four attempts for each of `calls`, of which 10 are not extra. */
const storming = (calls) => ({
  attempts: 4 * calls,
  retries: 3 * calls,
  extraAttempts: 4 * calls - 10,
  failures: 4 * calls,
});
const STORM = { 'web>orders': storming(10), 'orders>stock': storming(40), 'stock>db': storming(160) };

function world({ enabled = true } = {}) {
  const flows = [];
  const users = { seconds: [], addedAtMs: 0 };
  const deployments = [];
  const ports = { db: 5432 };
  const traffic = {
    activity: () => ({ flows, arrivals: [users], deployments }),
    peakOf: () => 80,
    addressesOf: (name) =>
      flows
        .filter(({ callee }) => callee === name && name !== 'nowhere')
        .map(({ caller }) => ({ caller, address: `${name}.local:${ports[name] ?? 80}` })),
  };
  let nowMs = 1_000_000;
  const options = {
    enabled,
    traffic,
    store: new Collection(),
    commit: () => ({}),
    retentionMs: 86_400_000,
    log: SILENT,
  };
  const control = new Control(options, nowMs);

  /** Lets seconds pass, in each of which the edges have these counts. */
  function play(seconds, edges = {}) {
    for (let i = 0; i < seconds; i++) {
      const second = nowMs / 1000;
      nowMs += 1000;
      for (const [edge, counts] of Object.entries(edges)) {
        const [caller, callee] = edge.split('>');
        if (!flows.some((flow) => flow.edge === edge))
          flows.push({ id: flows.length, edge, caller, callee, seconds: [] });
        const flow = flows.find((each) => each.edge === edge);
        flow.seconds.push({ ...blankSecond(second), ...counts });
        flow.addedAtMs = nowMs;
      }
      for (const flow of flows)
        flow.downstream = flows.filter(({ caller }) => caller === flow.callee).map(({ id }) => id);
      users.seconds.push({ second, requests: 10, failures: 0 });
      users.addedAtMs = nowMs;
      control.tick(nowMs);
    }
  }

  function connect(service, report = {}, more = {}) {
    const sent = [];
    const connection = { send: (message) => sent.push(message) };
    const first = { ...introduction(service, report), ...more };
    let sequenceNum = 0;
    const say = (message = {}) => {
      const whole = { instanceUid: first.instanceUid, sequenceNum: sequenceNum++, ...message };
      sent.push(control.fleet.receive(whole, connection, nowMs));
      return sent.at(-1);
    };
    say(first);
    const outages = () => sent.filter(({ customMessage }) => customMessage);
    return {
      sent,
      say,
      connection,
      instanceUid: first.instanceUid,
      orders: () => ordersIn(sent.findLast(({ remoteConfig }) => remoteConfig)),
      outages: () => outages().map(({ customMessage }) => JSON.parse(customMessage.data).dependencies),
    };
  }

  const request = (order) => ({ action: 'stop-retries', dependency: 'db', ...order });
  return {
    control,
    flows,
    deployments,
    ports,
    play,
    connect,
    nowMs: () => nowMs,
    give: (order = {}) => control.give(request(order), '10.0.0.7', nowMs),
    preview: (order = {}) => control.preview(request(order), nowMs).preview,
  };
}

const edgesOf = ({ hops }) => hops.map(({ caller, callee }) => `${caller}>${callee}`);

describe('an order', () => {
  it('covers every hop above the dependency, each at its own address, and no sibling', () => {
    const { play, connect, give } = world();
    play(8, { ...STORM, 'orders>mail': HEALTHY });
    const orders = connect('orders');
    expect(edgesOf(give())).toEqual(['web>orders', 'orders>stock', 'stock>db']);
    expect(orders.orders()).toMatchObject([
      { dependencies: ['db', 'stock', 'stock.local:80'], remainingMs: 1_800_000 },
    ]);
  });

  it('leaves out the hops above a service that hides the failure, until it stops hiding it', () => {
    const { control, play, give, nowMs } = world();
    const hidden = { 'web>search': HEALTHY, 'search>db': storming(10) };
    play(8, hidden);
    expect(edgesOf(give())).toEqual(['search>db']);
    play(8, { 'web>search': HEALTHY, 'search>db': HEALTHY });
    play(8, hidden);
    expect(edgesOf(control.list(nowMs()).orders[0])).toEqual(['search>db']);
    play(1, { ...hidden, 'web>search': storming(10) });
    expect(control.audit(nowMs()).audit[0].text).toContain('now also covers web → search');
  });

  it('covers a hop that is still waiting on the retries below it, and ends on a circle of calls', () => {
    const { play, give } = world();
    play(5, { 'web>a': HEALTHY, 'a>b': HEALTHY, 'b>a': HEALTHY, 'b>db': HEALTHY });
    play(4, { 'b>db': storming(10) });
    expect(edgesOf(give()).sort()).toEqual(['a>b', 'b>a', 'b>db', 'web>a']);
  });

  it('for one service reaches only that one, and follows the dependency to a new address', () => {
    const { play, connect, give, ports } = world();
    play(8, STORM);
    const [orders, stock] = [connect('orders'), connect('stock')];
    give({ service: 'stock' });
    ports.db = 6000;
    play(1);
    expect(orders.orders()).toEqual([]);
    expect(stock.orders()[0].dependencies).toEqual(['db', 'db.local:5432', 'db.local:6000']);
  });

  it('reaches a service that spans name by its namespace and environment, and not its namesake', () => {
    const { play, connect, give } = world();
    play(8, { 'shop/web (prod)>db': storming(10) });
    const [prod, staging] = ['prod', 'staging'].map((name) =>
      connect(
        'web',
        {},
        introduction('web', {}, { 'service.namespace': 'shop', 'deployment.environment.name': name }),
      ),
    );
    give({ service: 'shop/web (prod)' });
    expect([prod.orders().length, staging.orders().length]).toEqual([1, 0]);
  });

  it('to observe lifts an earlier stop on every hop, for as long as it lasts', () => {
    const { play, connect, give } = world();
    play(8, STORM);
    const web = connect('web');
    give();
    give({ action: 'observe', forMs: 1500 });
    expect(web.orders().map(({ action }) => action)).toEqual(['observe']);
    play(2);
    expect(web.orders().map(({ action }) => action)).toEqual(['stop-retries']);
  });

  it('reaches a later instance with the time that is left, counts those that applied it, lapses and is pruned', () => {
    const { control, play, connect, give, nowMs } = world();
    play(8, STORM);
    const { id } = give({ forMs: 10_000, by: 'on call', reason: 'db is down' });
    play(4);
    const late = connect('stock');
    connect('stock', { orders: [id] });
    connect('unrelated', { orders: [id] });
    expect(late.orders()).toMatchObject([{ id, remainingMs: 6000 }]);
    expect(control.list(nowMs()).orders[0].instances).toEqual({ connected: 2, applied: 1 });
    play(6);
    expect(late.orders()).toEqual([]);
    expect(control.audit(nowMs()).audit).toMatchObject([
      { event: 'lapsed' },
      { event: 'given', by: 'on call', from: '10.0.0.7', reason: 'db is down' },
    ]);
    control.tick(nowMs() + 86_400_001);
    expect(control.list(nowMs()).orders).toEqual([]);
  });
});

describe("an order's effect", () => {
  const STOPPED = { attempts: 10, failures: 10 };
  const shown = ({ control, nowMs }) => control.list(nowMs()).orders;
  const dependency = (name, mode, more = {}) => ({
    name,
    mode,
    configuredMode: mode,
    retriesStopped: false,
    ...more,
  });

  it('gives the load before and now, and is good only while every caller is reached', () => {
    const fleet = world();
    fleet.play(8, { 'web>db': storming(10) });
    const { id } = fleet.give();
    fleet.connect('web', { orders: [id] });
    fleet.play(7, { 'web>db': STOPPED });
    expect(shown(fleet)[0]).toMatchObject({
      unreached: [],
      effect: { tone: 'good', load: 'Load on db: 40 attempts a second before the order, 10 now.' },
    });
    fleet.play(7, { 'web>db': STOPPED, 'legacy>db': storming(10) });
    expect(shown(fleet)[0]).toMatchObject({
      load: { beforePerSecond: 40, nowPerSecond: 50 },
      unreached: [{ caller: 'legacy', reason: 'no-agent', retriesPerSecond: 30 }],
      effect: { tone: 'warning', headline: 'Applied by 1 of 1 instance; 1 caller not reached' },
    });
  });

  it.each([
    ['mode-off', { dependencies: [dependency('db.local:5432', 'off')] }, 0],
    ['mode-off', { dependencies: [dependency('main', 'off', { orderedAs: ['db.local:5432'] })] }, 0],
    ['mode-off', { mode: 'off' }, 0],
    ['unseen-client', { unseenClients: [{ address: 'db.local:5432', client: 'pg', advice: '' }] }, 0],
    ['not-applied', { orders: [] }, 0],
    ['still-retrying', {}, 1],
  ])('names %s for an agent that reports %j', (reason, report, applied) => {
    const fleet = world();
    fleet.play(8, { 'web>db': storming(10) });
    fleet.connect('web', { orders: [fleet.give().id], ...report });
    fleet.play(13, { 'web>db': storming(10) });
    expect(shown(fleet)[0]).toMatchObject({
      instances: { applied },
      unreached: [{ reason }],
      effect: { tone: 'warning' },
    });
  });

  it.each([
    ['jobs', 'delivery', 'redelivery', 'jobs delivers failed messages'],
    ['(untraced)', 'call', 'outside', 'Clients outside the traces retry'],
  ])('does not take %s for a service with no agent', (caller, kind, reason, warning) => {
    const fleet = world();
    fleet.play(8, { [`${caller}>worker`]: storming(10), 'worker>db': storming(40) });
    fleet.flows[0].kind = kind;
    fleet.connect('worker', { orders: [fleet.give().id] });
    expect(shown(fleet)[0].unreached).toMatchObject([{ caller, reason }]);
    expect(fleet.preview().warnings).toEqual([expect.stringContaining(warning)]);
  });

  it('is one order when it is given twice, and is renewed under a new lease when it is to last longer', () => {
    const fleet = world();
    const web = fleet.connect('web');
    const { id } = fleet.give({ by: 'first' });
    fleet.play(8);
    expect(fleet.give({ by: 'second' })).toMatchObject({ id, repeated: true, given: { by: 'first' } });
    expect(fleet.control.audit(fleet.nowMs()).audit).toHaveLength(1);
    fleet.give({ forMs: 7_200_000 });
    expect(web.orders()).toMatchObject([{ id: `${id}-2`, remainingMs: 7_200_000 }]);
    fleet.control.undo(id, {}, '', fleet.nowMs());
    expect([web.orders(), shown(fleet).length]).toEqual([[], 1]);
  });

  it('rests under a later order to observe, and prevails when it is given again', () => {
    const fleet = world();
    const web = fleet.connect('web');
    fleet.give();
    fleet.give({ action: 'observe' });
    expect(shown(fleet).map(({ status }) => status)).toEqual(['active', 'resting']);
    expect(fleet.give()).toMatchObject({ status: 'active', repeated: true });
    expect(web.orders().map(({ action }) => action)).toEqual(['observe', 'stop-retries']);
  });

  it('is not in force while control is off', () => {
    const fleet = world({ enabled: false });
    expect(fleet.give().status).toBe('suspended');
  });

  it('is listed only under the services that it concerns', () => {
    const fleet = world();
    fleet.play(8, { 'web>db': storming(10) });
    const { id } = fleet.give();
    for (const service of ['mail', 'web']) fleet.connect(service, { orders: [id] });
    expect(fleet.control.services(fleet.nowMs()).services.map(({ orders }) => orders.length)).toEqual([0, 1]);
  });
});

describe('a preview', () => {
  it.each([
    [['web', 'orders', 'stock'], {}, 10],
    [['web', 'orders', 'stock'], { service: 'stock' }, 160],
    [['web', 'orders', 'stock'], { action: 'protect' }, 10],
    [['orders', 'stock'], {}, 40],
    [[], {}, 640],
  ])('with agents in %j and %j expects %i attempts a second', (services, order, expectedPerSecond) => {
    const { play, connect, preview } = world();
    play(8, STORM);
    for (const service of services) connect(service);
    const { load, users, warnings } = preview(order);
    expect(load).toEqual({ nowPerSecond: 640, expectedPerSecond, withoutRetriesPerSecond: 10 });
    expect(users.wouldFailPerSecond).toBe(0);
    expect(warnings).toEqual(services.length < 3 ? [expect.stringMatching(/No agent of web/)] : []);
  });

  it("tells the load now from the peak in the incident's headline", () => {
    const { play, connect, preview } = world();
    play(8, STORM);
    connect('stock');
    expect(preview().effects.load).toContain(
      "from 64× its load without retries now (80× at the incident's peak) to 16×",
    );
  });

  it('finds the load without retries before the retries above have been tied to it', () => {
    const { play, connect, preview } = world();
    play(8, { ...STORM, 'stock>db': { ...storming(160), extraAttempts: 480 } });
    for (const service of ['web', 'orders', 'stock']) connect(service);
    expect(preview().load).toEqual({ nowPerSecond: 640, expectedPerSecond: 10, withoutRetriesPerSecond: 10 });
  });

  it("counts once the attempts whose caller's request has not been reported yet", () => {
    const { play, connect, preview, flows } = world();
    play(8, STORM);
    flows.push({ ...flows[2], id: 3, seconds: flows[2].seconds.splice(-2) });
    for (const service of ['web', 'stock']) connect(service);
    expect(preview().load).toEqual({ nowPerSecond: 640, expectedPerSecond: 40, withoutRetriesPerSecond: 10 });
  });

  it('does not take the successes before an outage for users that retries save', () => {
    const { play, connect, preview } = world();
    play(8, { 'web>db': HEALTHY });
    play(2, { 'web>db': storming(10) });
    connect('web');
    expect(preview().users.wouldFailPerSecond).toBe(0);
  });

  it('says what it costs when retries are saving users', () => {
    const { play, connect, preview } = world();
    play(8, { 'web>db': { attempts: 16, retries: 6, extraAttempts: 6, failures: 6 } });
    connect('web');
    expect(preview().effects.users).toContain('about 3.8 more requests a second (37.5% of all) would fail');
  });

  it('claims nothing for a callee whose address is unknown, and neither does the order', () => {
    const { control, play, connect, preview, give, nowMs } = world();
    play(8, { 'web>nowhere': storming(10) });
    const { id } = give({ dependency: 'nowhere' });
    connect('web', { orders: [id] });
    expect(preview({ dependency: 'nowhere' })).toMatchObject({
      load: { expectedPerSecond: 40 },
      warnings: [expect.stringContaining('at which address web reaches nowhere')],
    });
    expect(control.list(nowMs()).orders[0].instances).toEqual({ connected: 1, applied: 0 });
  });

  it('suggests a name for a slip, and claims no effect', () => {
    const { play, preview } = world();
    play(8, STORM);
    const { load, warnings } = preview({ dependency: 'stokc' });
    expect([load, warnings[0]]).toEqual([null, expect.stringContaining('Did you mean stock?')]);
  });
});

describe('an outage', () => {
  const DOWN = { attempts: 20, retries: 10, failures: 20 };

  it('is told only to the callers in protect, renewed, and lifted by the first success', () => {
    const { play, connect } = world();
    const protecting = connect('web', { mode: 'protect' });
    const others = [connect('web'), connect('jobs', { mode: 'protect' })];
    play(3, { 'web>db': HEALTHY, 'jobs>db': HEALTHY });
    play(5, { 'web>db': DOWN, 'jobs>db': HEALTHY });
    play(1, { 'web>db': { attempts: 20, failures: 19 } });
    const told = ['db', 'db.local:5432'];
    expect(protecting.outages()).toEqual([told, told, told, []]);
    expect(others.flatMap((agent) => agent.outages())).toEqual([]);
  });

  it("is lifted at once by a caller's word that an attempt succeeded, and by nobody else's", () => {
    const { play, connect } = world();
    const [first, second] = [0, 1].map(() => connect('web', { mode: 'protect' }));
    const customMessage = jsonMessage(RECOVERED, ['db.local:5432']);
    play(3, { 'web>db': DOWN });
    connect('jobs', { mode: 'protect' }).say({ customMessage });
    expect(second.outages().at(-1)).toContain('db');
    first.say({ customMessage });
    expect(second.outages().at(-1)).toEqual([]);
  });

  it('is seen in the calls of many quiet services together, and ends when they say no more', () => {
    const { play, connect } = world();
    const agent = connect('s0', { mode: 'protect' });
    const edges = Object.fromEntries(
      [0, 1, 2, 3, 4, 5].map((i) => [`s${i}>db`, { attempts: 2, failures: 2 }]),
    );
    play(3, edges);
    expect(agent.outages()).toEqual([['db', 'db.local:5432']]);
    play(11);
    expect(agent.outages().at(-1)).toEqual([]);
  });

  it.each([
    ['a brownout', { attempts: 100, retries: 60, failures: 90 }, {}],
    ['a callee that sheds', { ...DOWN, refused: 20 }, {}],
    ["one request's loop", { attempts: 30, retries: 30, failures: 30 }, {}],
    ['a collector with no control token', DOWN, { enabled: false }],
  ])('is not declared for %s', (_, counts, options) => {
    const { play, connect } = world(options);
    const agent = connect('web', { mode: 'protect' });
    play(10, { 'web>db': counts });
    expect(agent.outages()).toEqual([]);
  });
});

describe('the fleet', () => {
  it('lists who is connected, who fell silent, and who sends spans with no agent', () => {
    const { control, play, connect, deployments, nowMs } = world();
    deployments.push({ service: 'web', instances: [] }, { service: 'legacy', instances: [] });
    const alive = connect('web', { faults: ['line 3: unknown key'] });
    const [, killed, leaving] = [connect('web'), connect('web'), connect('web')];
    control.fleet.disconnect(killed.connection, nowMs());
    leaving.say({ agentDisconnect: {} });
    expect(control.services(nowMs()).services).toMatchObject([{ connected: 2, silent: 0 }]);
    play(31);
    alive.say();
    expect(control.services(nowMs())).toMatchObject({
      services: [
        { service: 'web', connected: 1, silent: 1, faults: [{ text: 'line 3: unknown key', instances: 1 }] },
      ],
      servicesWithoutAgent: ['legacy'],
    });
    control.tick(nowMs() + 16 * 60_000);
    expect(control.agents(nowMs()).agents).toEqual([]);
  });

  it('forgets an instance whose connection has closed, unless its spans go on', () => {
    const { control, play, connect, deployments, nowMs } = world();
    const instance = { lastSeenMs: nowMs() };
    deployments.push({ service: 'web', instances: [instance] });
    control.fleet.disconnect(connect('web').connection, nowMs());
    expect(control.services(nowMs())).toMatchObject({ services: [], servicesWithoutAgent: [] });
    play(5);
    instance.lastSeenMs = nowMs();
    expect(control.services(nowMs()).services).toMatchObject([{ service: 'web', state: 'link-lost' }]);
  });

  it.each(['gone', 'connected'])(
    'gives a new agent its orders when %s ones have used up the room for reports',
    (state) => {
      const { control, connect, give, nowMs } = world();
      give();
      const entry = {
        name: 'x'.repeat(256),
        mode: 'observe',
        configuredMode: 'observe',
        retriesStopped: false,
      };
      const first = introduction('pod', { dependencies: Array(500).fill(entry) });
      for (let pod = 0; pod < 420; pod++) {
        const { connection } = connect('pod', {}, { effectiveConfig: first.effectiveConfig });
        if (state === 'gone') control.fleet.disconnect(connection, nowMs());
      }
      expect(connect('web', {}, { effectiveConfig: first.effectiveConfig }).orders()).toHaveLength(1);
      expect(control.fleet.members().reduce((sum, { reportBytes }) => sum + reportBytes, 0)).toBeLessThan(
        64 * 2 ** 20,
      );
    },
  );

  it('asks for everything again after a gap, and offers nothing until it knows the service', () => {
    const { connect } = world();
    expect(connect('web').say({ sequenceNum: 5 }).flags).toBe(1);
    const [answer] = connect('web', {}, { agentDescription: undefined, sequenceNum: 9 }).sent;
    expect([answer.flags, answer.remoteConfig]).toEqual([1, undefined]);
  });

  it('lets an agent replace its half-open connection, and gives a clone an id of its own', () => {
    const { control, connect, nowMs } = world();
    const first = connect('web');
    connect('web', {}, { instanceUid: first.instanceUid });
    expect(control.agents(nowMs()).agents).toHaveLength(1);
    expect(first.say().agentIdentification.newInstanceUid).toHaveLength(16);
    control.fleet.disconnect(first.connection, nowMs());
    expect(control.agents(nowMs()).agents.map(({ status }) => status)).toEqual(['connected']);
  });
});
