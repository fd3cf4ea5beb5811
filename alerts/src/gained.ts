/**
 * What each series of a counter gained in the window, for rules and panels alike.
 *
 * `increase` and `rate` miss all that a series is born with, and a service's first storm is when its series are
 * born. So a new series counts whole, unless its target is as new to Prometheus: then it holds an old total.
 *
 * `increase` also needs two samples in the window, and metrics that are pushed every 60 s have one in a minute. So a
 * series that was not reset is compared with its value a window ago.
 */
export function gained(series: string, window: string): string {
  return `(
  last_over_time(${series}[${window}])
  unless last_over_time(${series}[10m] offset ${window})
  unless count_over_time(${series}[${window}]) >= on (job, instance) group_left max by (job, instance) (count_over_time(up[${window}]))
)
or (${series} - ${series} offset ${window} >= 0 unless resets(${series}[${window}]) > 0)
or increase(${series}[${window}])`;
}
