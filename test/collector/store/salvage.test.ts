import { cpSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { SILENT } from '../../../src/collector/log.js';
import { salvage } from '../../../src/collector/store/salvage.js';
import { Store } from '../../../src/collector/store/store.js';
import { temporaryFolder } from '../notify/fixtures.js';

const PAGE_BYTES = 4096;
const byId = (records) => records.sort((a, b) => a.id - b.id);

/** Small rows and rows of several pages, of which some have been replaced or deleted. */
function filledStore(folder) {
  const store = new Store(folder, SILENT);
  onTestFinished(() => store.close());
  const things = store.collection('things');
  for (const version of [1, 2]) {
    for (let id = 0; id < 60; id += version)
      things.put({ id, version, text: `<${id}>é`.repeat(id % 20 === 0 ? 1500 : 60) });
    store.flush(0);
  }
  for (let id = 41; id < 55; id++) things.delete(id);
  store.flush(0);
  return { store, records: byId(things.values()) };
}

it('reads what SQLite would, also while it is all in the write-ahead log', () => {
  const folder = temporaryFolder(onTestFinished);
  const { store, records } = filledStore(folder);
  const read = () =>
    byId(
      salvage(join(folder, 'stormgauge.db')).flatMap(({ collection, json }) =>
        collection === 'things' ? [JSON.parse(json)] : [],
      ),
    );
  expect(read()).toEqual(records);
  store.close();
  expect(read()).toEqual(records);
});

it.for([0, 0x0d, 0xff])(
  'loses only the rows on a page that is filled with %i, whichever page it is',
  (byte) => {
    const whole = temporaryFolder(onTestFinished);
    const { store, records } = filledStore(whole);
    store.close();
    const file = readFileSync(join(whole, 'stormgauge.db'));
    for (let at = 0; at < file.length; at += PAGE_BYTES) {
      const folder = temporaryFolder(onTestFinished);
      cpSync(whole, folder, { recursive: true });
      writeFileSync(join(folder, 'stormgauge.db'), Buffer.from(file).fill(byte, at, at + PAGE_BYTES));
      new Store(folder, SILENT).close();
      const reopened = new Store(folder, SILENT);
      const kept = byId(reopened.collection('things').values());
      expect(reopened.problem()).toBeNull();
      reopened.close();
      const page = file.subarray(at, at + PAGE_BYTES);
      expect(kept, `at ${at}`).toEqual(
        expect.arrayContaining(records.filter(({ id }) => !page.includes(`<${id}>`))),
      );
      expect(records).toEqual(expect.arrayContaining(kept));
    }
  },
);
