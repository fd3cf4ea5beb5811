/**
 * What each series of a counter gained in the window, for rules and panels alike.
 *
 * `increase` and `rate` miss all that a series is born with, and a service's first storm is when its series are
 * born. So a new series counts whole, unless its target is as new to Prometheus: then it holds an old total.
 */
export function gained(series: string, window: string): string {
  return `(
  last_over_time(${series}[${window}])
  unless last_over_time(${series}[10m] offset ${window})
  unless count_over_time(${series}[${window}]) >= on (job, instance) group_left max by (job, instance) (count_over_time(up[${window}]))
)
or increase(${series}[${window}])`;
}
