import { expect, it } from 'vitest';
import { createLog, sparingly } from '../../src/collector/log.js';

function capture(format, level = 'info') {
  const lines = [];
  return { lines, log: createLog(format, level, (line) => lines.push(line)) };
}

it.each(['json', 'text'])(
  "keeps a service's name on one line, and off the terminal's controls, as %s",
  (format) => {
    const { lines, log } = capture(format);
    log.warn({ service: 'a\n\u009b2J' }, 'opened \u009b2J\n');
    expect(lines).toEqual([expect.stringMatching(/^[^\n\u009b]+\n$/)]);
  },
);

it('writes JSON that gives the fields back', () => {
  const { lines, log } = capture('json');
  log.info({ service: 'a\u009b', port: 1 }, 'listening');
  expect(JSON.parse(lines[0])).toEqual({
    level: 'info',
    time: expect.any(String),
    service: 'a\u009b',
    port: 1,
    msg: 'listening',
  });
});

it('leaves out lower levels, and repeats when asked to be sparing', () => {
  const { lines, log } = capture('json', 'warn');
  const sparing = sparingly(log);
  sparing.info({}, 'quiet');
  for (const message of ['one', 'one', 'two']) sparing.warn({}, message);
  expect(lines.map((line) => JSON.parse(line).msg)).toEqual(['one', 'two']);
});
