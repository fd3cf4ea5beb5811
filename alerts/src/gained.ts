/**
 * What each series of a counter gained in the window, for rules and panels alike.
 *
 * `increase` and `rate` miss a series' first value, and many series first appear in a service's first storm. So a new
 * series counts in full, unless Prometheus has only just begun to scrape its target: its value is then an old total.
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
