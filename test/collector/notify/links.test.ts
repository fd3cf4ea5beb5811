// Follows the link in each kind of notification, as the person who is paged would.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, it, vi } from 'vitest';
import { alertmanagerProgram, startAlertmanager } from '../../support/alertmanager.js';
import { launchCollector } from '../../support/collector.js';
import { startDatabaseServer } from '../../support/database-server.js';
import { exportOf, outage } from '../../support/exports.js';
import { findProgram } from '../../support/programs.js';
import { startReceiver } from '../../support/receiver.js';
import { CHROMIUM, launchChromium, openTab } from '../../ui/browser.js';
import { temporaryFolder } from './fixtures.js';

const NGINX = findProgram('nginx');
const PREFIX = '/tools/storms';
const ROOT_CAUSES = ['db', 'payments'];

/** The link in a request that is about this root cause. Alertmanager's is read from what it passes on. */
const LINKS = {
  webhook: ({ alerts }, name) => alerts.find(({ labels }) => labels.root_cause === name)?.generatorURL,
  page: (body, name) => LINKS.webhook(body, name),
  pagerduty: ({ payload, links }, name) => payload?.source === name && links[0].href,
  slack: ({ blocks }, name) =>
    blocks[0].text.text.endsWith(name) && /^<(.*)\|/.exec(blocks.at(-1).text.text)[1],
};

/** nginx with the manual's own `location`. The collector's port is not known yet, so `proxyTo` starts it again. */
async function startProxy(atEnd) {
  const folder = temporaryFolder(atEnd);
  const [, location] = /```nginx\n(.*?)```/s.exec(
    readFileSync(join(__dirname, '../../../docs/collector.md'), 'utf8'),
  );
  let upstream = '';
  const server = await startDatabaseServer({
    program: NGINX,
    args(port) {
      const paths = ['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi'].map(
        (name) => `${name}_temp_path ${name};`,
      );
      const routes = upstream ? location.replace('4318/', upstream) : '';
      writeFileSync(
        join(folder, 'nginx.conf'),
        `daemon off; master_process off; pid pid; error_log stderr notice; events {}
         http { access_log off; ${paths.join(' ')} server { listen 127.0.0.1:${port}; ${routes} } }`,
      );
      return ['-p', folder, '-c', 'nginx.conf', '-e', 'stderr'];
    },
    ready: /getrlimit|OS: /,
    stopSignal: 'SIGKILL',
  });
  atEnd(() => server.stop());
  return {
    url: `http://127.0.0.1:${server.port}${PREFIX}`,
    async proxyTo(port, { keepsPrefix = false } = {}) {
      upstream = keepsPrefix ? `${port}` : `${port}/`;
      await server.stop();
      await server.start();
    },
  };
}

describe.skipIf(!CHROMIUM)('the link in a notification', () => {
  let browser: Awaited<ReturnType<typeof launchChromium>>;
  beforeAll(async () => {
    browser = await launchChromium();
  });
  afterAll(() => browser.close());

  it.concurrent.for([
    ['on a collector with no settings', false],
    ['behind a proxy with a path prefix, with a read token', true],
  ])('opens its own incident %s', { timeout: 240_000 }, async ([, isProxied], { onTestFinished, skip }) => {
    skip(isProxied && !NGINX);
    const receiver = await startReceiver();
    onTestFinished(() => receiver.stop());
    const alertmanager = alertmanagerProgram && (await startAlertmanager({ webhookUrl: receiver.url }));
    onTestFinished(() => alertmanager?.stop());
    const proxy = isProxied ? await startProxy(onTestFinished) : undefined;
    const receivers = [
      { type: 'webhook', url: `${receiver.url}/webhook` },
      { type: 'pagerduty', url: `${receiver.url}/pagerduty`, routingKeyEnv: 'KEY' },
      { type: 'slack', urlEnv: 'SLACK' },
      ...(alertmanager ? [{ type: 'alertmanager', url: alertmanager.url }] : []),
    ];
    const collector = await launchCollector({
      settings: { externalUrl: proxy?.url, notify: { receivers } },
      env: {
        KEY: 'key',
        SLACK: `${receiver.url}/slack`,
        ...(proxy && { STORMGAUGE_READ_TOKEN: 'read-token' }),
      },
    });
    onTestFinished(() => collector.stop('SIGKILL'));
    await proxy?.proxyTo(collector.port);

    const wanted = Object.keys(LINKS)
      .filter((kind) => kind !== 'page' || alertmanager)
      .flatMap((kind) => ROOT_CAUSES.map((name) => [kind, name]));
    const linkOf = ([kind, name]) =>
      receiver.accepted.map(({ path, body }) => path === `/${kind}` && LINKS[kind](body, name)).find(Boolean);
    await vi.waitUntil(
      async () => {
        for (const name of ROOT_CAUSES) {
          const attempt = { 'peer.service': name, 'url.full': `http://${name}:80/` };
          await collector.send(exportOf({ [`${name}-client`]: outage(1000, attempt) }));
        }
        return wanted.every(linkOf);
      },
      { timeout: 60_000, interval: 1000 },
    );

    const signIn = proxy && { httpCredentials: { username: 'any', password: 'read-token' } };
    const { page, faults } = await openTab(browser, linkOf(wanted[0]), signIn);
    page.setDefaultTimeout(120_000);
    const links = new Map(
      wanted.map(([kind, name]) => [`${name} ${linkOf([kind, name])}`, [name, linkOf([kind, name])]]),
    );
    for (const [name, link] of links.values()) {
      expect(link).toContain(`${proxy?.url ?? collector.url}/#/incidents/`);
      expect(link).not.toContain('read-token');
      if (page.url() !== link) {
        // A change of fragment alone would not load the page afresh.
        await page.goto(link);
        await page.reload();
      }
      await page.getByRole('heading', { level: 1, name: new RegExp(` ${name}$`) }).waitFor();
    }
    if (proxy) {
      expect((await fetch(linkOf(wanted[0]))).status).toBe(401);
      await proxy.proxyTo(collector.port, { keepsPrefix: true });
      await page.goto(linkOf(wanted[0]).replace('/#', '#'));
      await page.getByRole('heading', { level: 1, name: / db$/ }).waitFor();
    }
    expect(faults).toEqual([]);
  });
});
