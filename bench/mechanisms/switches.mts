/** Each mechanism of the outbound policy, and the edit to its code that switches it off. */
import { fileURLToPath } from 'node:url';
import { buildSync } from 'esbuild';

const constant = (name: string, value: number) => [
  new RegExp(`var ${name} = [^;]+;`),
  `var ${name} = ${value};`,
];
const returns = (method: string, value: string) => [
  new RegExp(`\\n  ${method}\\(.*\\) \\{`),
  `$& return ${value};`,
];

export const SWITCHES = {
  'The credit': returns('isSpent', 'false'),
  'Retries that work raise the credit to 200': constant('MOST_CREDIT', 0),
  'Failures that come together are one event': ['this.balance < this.resting ? "found" : "none"', '"found"'],
  'Successes get time to arrive': ['ageMs < headStartMs', 'false'],
  'Five failures over 4 s are an outage': constant('SLOW_OUTAGE_FAILURES', Infinity),
  'Probes come sooner for new calls, and one in five goes': constant('MOST_REFUSED_IN_A_ROW', Infinity),
  'A probe that outlasts the failure ends denials': constant('OUTLASTS_BY_MS', Infinity),
  "One route's recovery lets the others be tried": ['wasSpent && !credit.isFailing', 'false'],
  'A retry waits for the next probe': ['awaitsProbe ?', 'false ?'],
  'A denial takes as long as a slow failure': constant('QUICK_MS', Infinity),
  "A write's denial takes that long too": returns('delaysDenial', 'false'),
  'Each route has its own credit': constant('MOST_FAILING_ROUTES', 0),
  'So has a failing tenant': returns('excludes', 'false'),
  'A failing fan-out stops its own retries': returns('isFanOutFailing', 'false'),
  'The limit': returns('isFull', 'false'),
  'An overtaken attempt is lost, not queued': returns('isLost', 'false'),
  'Timeouts soon after a lost attempt are losses too': constant('LOSSY_FOR_TIMEOUTS', 0),
  'The usual concurrency returns at once': ['isQuick && size === 1', 'false'],
  'An answer that met no queue doubles the limit': constant('UNQUEUED_GROWTH', 0),
  'A try with too little time left stays queued': returns('isTooLate', 'false'),
  'The limit spares writes for its first 4 s': constant('LASTING_OVERLOAD_MS', 0),
  'An optional route never waits': returns('givenUp', 'undefined'),
  'The newest try goes first': ['waiters.push(waiter)', 'waiters.unshift(waiter)'],
  'A hang-up stops retries': ['return goneAtMs === this.leftAtMs ?', 'return undefined; return false ?'],
  'Work for a retry further up counts as one': ['this.caller?.insideRetry === true', 'false'],
  '"Do not retry" waits for a long outage': constant('LONG_OUTAGE_MS', 0),
};

const [{ text: source }] = buildSync({
  stdin: {
    contents: ['call', 'caller', 'guard', 'settings'].map((name) => `export * from './${name}.js';`).join(''),
    resolveDir: fileURLToPath(new URL('../../src/policy', import.meta.url)),
  },
  bundle: true,
  format: 'cjs',
  write: false,
}).outputFiles;

export function policyWithout(name?: string) {
  const code = name ? source.replace(...SWITCHES[name]) : source;
  if (name && code === source) throw new Error(`The switch "${name}" no longer fits the code.`);
  const module = {};
  new Function('module', code)(module);
  return module.exports;
}
