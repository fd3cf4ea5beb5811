// The three kinds of panel that the dashboards use. Each needs a description, so none can ship without one.
import * as common from '@grafana/grafana-foundation-sdk/common';
import * as dashboard from '@grafana/grafana-foundation-sdk/dashboard';
import { DataqueryBuilder } from '@grafana/grafana-foundation-sdk/prometheus';
import { PanelBuilder as Stat } from '@grafana/grafana-foundation-sdk/stat';
import { PanelBuilder as StateTimeline } from '@grafana/grafana-foundation-sdk/statetimeline';
import { PanelBuilder as TimeSeries } from '@grafana/grafana-foundation-sdk/timeseries';

export const DATASOURCE = { type: 'prometheus', uid: `\${datasource}` };

type Color = 'green' | 'orange' | 'red' | 'text';

interface Panel {
  title: string;
  description: string;
  unit: string;
  /** PromQL by legend. */
  queries: Record<string, string>;
  /** The base colour, then each value from which another colour applies. */
  thresholds?: [Color, ...[number, Color][]];
  /** Words to show in place of values. */
  states?: Record<number, [text: string, color: Color]>;
  /** Out of 24 columns. */
  width?: number;
  /** Where a click on a series leads. */
  link?: dashboard.DashboardLinkBuilder;
}

function describe(builder: Stat | StateTimeline | TimeSeries, panel: Panel, mode: 'instant' | 'range'): void {
  const [base, ...steps] = panel.thresholds ?? ['text'];
  builder.title(panel.title).description(panel.description).datasource(DATASOURCE).unit(panel.unit);
  builder.thresholds(
    new dashboard.ThresholdsConfigBuilder()
      .mode(dashboard.ThresholdsMode.Absolute)
      .steps([{ value: null, color: base }, ...steps.map(([value, color]) => ({ value, color }))]),
  );
  Object.entries(panel.queries).forEach(([legend, expr], index) => {
    const query = new DataqueryBuilder().refId(String.fromCharCode(65 + index)).datasource(DATASOURCE);
    builder.withTarget(query.expr(expr).legendFormat(legend)[mode]());
  });
  if (panel.link) builder.dataLinks([panel.link]);
  if (panel.states) {
    const options = Object.entries(panel.states).map(([value, [text, color]]) => [value, { text, color }]);
    builder.mappings([{ type: dashboard.MappingType.ValueToText, options: Object.fromEntries(options) }]);
  }
}

/** One figure, now. */
export function stat(panel: Panel): Stat {
  const builder = new Stat()
    .span(panel.width ?? 6)
    .height(4)
    .graphMode(common.BigValueGraphMode.None)
    .colorMode(common.BigValueColorMode.Value)
    .reduceOptions(new common.ReduceDataOptionsBuilder().calcs(['lastNotNull']));
  describe(builder, panel, 'instant');
  return builder;
}

export function chart(panel: Panel & { stacked?: boolean }): TimeSeries {
  const builder = new TimeSeries()
    .span(panel.width ?? 12)
    .height(8)
    .min(0)
    .fillOpacity(panel.stacked ? 40 : 8)
    .showPoints(common.VisibilityMode.Never)
    .colorScheme(new dashboard.FieldColorBuilder().mode(dashboard.FieldColorModeId.PaletteClassic))
    .tooltip(
      new common.VizTooltipOptionsBuilder()
        .mode(common.TooltipDisplayMode.Multi)
        .sort(common.SortOrder.Descending),
    )
    .legend(
      new common.VizLegendOptionsBuilder()
        .showLegend(true)
        .displayMode(common.LegendDisplayMode.List)
        .placement(common.LegendPlacement.Bottom),
    );
  if (panel.stacked) builder.stacking(new common.StackingConfigBuilder().mode(common.StackingMode.Normal));
  if (panel.thresholds) {
    builder.thresholdsStyle(
      new common.GraphThresholdsStyleConfigBuilder().mode(common.GraphThresholdsStyleMode.Dashed),
    );
  }
  describe(builder, panel, 'range');
  return builder;
}

/** A row of coloured states for each series. */
export function timeline(panel: Panel & Required<Pick<Panel, 'states'>>): StateTimeline {
  const builder = new StateTimeline()
    .span(panel.width ?? 12)
    .height(8)
    .mergeValues(true)
    // Under the thresholds scheme Grafana would label each state with its range, not its mapped word.
    .colorScheme(new dashboard.FieldColorBuilder().mode(dashboard.FieldColorModeId.Fixed).fixedColor('text'))
    .legend(new common.VizLegendOptionsBuilder().showLegend(false));
  describe(builder, panel, 'range');
  return builder;
}
