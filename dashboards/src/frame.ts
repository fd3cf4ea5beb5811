// What the three dashboards share: the data source variable, links to each other, and incident markers.
import * as dashboard from '@grafana/grafana-foundation-sdk/dashboard';
import { COLLECTOR_METRICS } from '../../src/conventions/collector-metrics.js';
import { DATASOURCE } from './panels.js';
import { highest } from './promql.js';

const TAG = 'stormgauge';

type Name = 'fleet' | 'service' | 'collector';

export function frame(name: Name, description: string): dashboard.DashboardBuilder {
  return new dashboard.DashboardBuilder(`stormgauge: ${name}`)
    .uid(`stormgauge-${name}`)
    .description(description)
    .tags([TAG])
    .refresh('10s')
    .time({ from: 'now-30m', to: 'now' })
    .tooltip(dashboard.DashboardCursorSync.Crosshair)
    .withVariable(
      new dashboard.DatasourceVariableBuilder('datasource').label('Data source').type('prometheus'),
    )
    .link(
      new dashboard.DashboardLinkBuilder('stormgauge')
        .type(dashboard.DashboardLinkType.Dashboards)
        .tags([TAG])
        .includeVars(true)
        .keepTime(true),
    )
    .annotation(
      new dashboard.AnnotationQueryBuilder()
        .name('Incidents')
        .datasource(DATASOURCE)
        .enable(true)
        .iconColor('red')
        .expr(`${highest(COLLECTOR_METRICS.incidentActive, { by: ['root_cause'] })} > 0`)
        .titleFormat('Retry storm on {{root_cause}}'),
    );
}

export function row(title: string): dashboard.RowBuilder {
  return new dashboard.RowBuilder(title);
}

export function labelVariable(name: string, title: string, series: string): dashboard.QueryVariableBuilder {
  return new dashboard.QueryVariableBuilder(name)
    .label(title)
    .datasource(DATASOURCE)
    .query(`label_values(${series}, ${name})`)
    .refresh(dashboard.VariableRefresh.OnTimeRangeChanged)
    .sort(dashboard.VariableSort.AlphabeticalAsc);
}

/** Opens the service dashboard for the service that a series names in `label`. */
export function serviceLink(label: 'caller' | 'callee' | 'service'): dashboard.DashboardLinkBuilder {
  const service = `var-service=\${__field.labels.${label}:percentencode}`;
  return new dashboard.DashboardLinkBuilder(`Open the ${label}'s dashboard`).url(
    `/d/stormgauge-service?${service}&\${datasource:queryparam}&\${__url_time_range}`,
  );
}

export function finish(builder: dashboard.DashboardBuilder): dashboard.Dashboard {
  const built = builder.build();
  return {
    ...built,
    // A link to a panel needs its id.
    panels: built.panels?.map((panel, index) => ({ ...panel, id: index + 1 })),
    // The SDK's default hides the links in a menu, and its builder has no way to unset that.
    links: built.links?.map((link) => ({ ...link, placement: undefined })),
  };
}
