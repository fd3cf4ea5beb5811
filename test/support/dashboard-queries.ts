import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

const FOLDER = join(__dirname, '../../dashboards');

export function readDashboards() {
  return readdirSync(FOLDER)
    .filter((file) => file.endsWith('.json'))
    .map((file) => JSON.parse(readFileSync(join(FOLDER, file), 'utf8')));
}

/** Every panel, annotation and variable query as plain PromQL, with the variables filled in as Grafana would. */
export function dashboardQueries({ service, rateInterval = '1m' }) {
  const fill = (expr) =>
    expr
      .replaceAll('$__rate_interval', rateInterval)
      .replaceAll('$__interval', rateInterval)
      .replaceAll('$service', service)
      .replaceAll('$dependency', '.*');
  return readDashboards().flatMap(({ uid, panels, annotations, templating }) =>
    [
      ...panels.flatMap(({ title, targets = [] }) =>
        targets.map(({ refId, expr }) => [`${title}/${refId}`, expr]),
      ),
      ...annotations.list.map(({ name, expr }) => [`annotation ${name}`, expr]),
      ...templating.list
        .filter(({ type }) => type === 'query')
        .map(({ name, query }) => [
          `variable ${name}`,
          query.replace(/^label_values\((.*), (\w+)\)$/, 'count by ($2) ($1)'),
        ]),
    ].map(([name, expr]) => ({ name: `${uid}/${name}`, expr: fill(expr) })),
  );
}
