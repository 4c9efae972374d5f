#!/usr/bin/env bash
# Scans a corpus, checks it against the last good run, and publishes the results.
#
#   jobs/nightly.sh STATE SITE INPUT...
#
# STATE keeps the runs from night to night. SITE gets index.html, diff.html, trend.html,
# summary.md and check.sarif. The exit status is that of `bcsurvey check`, or 2 on any trouble.
#
#   BCSURVEY_CONFIG  a TOML file, such as configs/ci.toml
#   BCSURVEY_LABEL   what to call tonight's run; by default, the time
#   BCSURVEY_ACCEPT  1 accepts tonight's run as the baseline, whatever the check says
#   BCSURVEY_KEEP    how many runs to keep beside the baseline; by default, 30
set -Eeuo pipefail
trap 'exit 2' ERR

keep=${BCSURVEY_KEEP:-30}
if (($# < 3)) || [[ ! $keep =~ ^[1-9][0-9]*$ ]]; then
  echo "usage: $0 STATE SITE INPUT...  (BCSURVEY_KEEP, if set, is 1 or more)" >&2
  exit 2
fi
mkdir -p -- "$1/runs" "$2"
state=$(CDPATH='' cd -- "$1" && pwd)
site=$(CDPATH='' cd -- "$2" && pwd)
shift 2

# Yesterday's results must not pass for tonight's if this script stops early.
rm -f "$site"/{index.html,diff.html,trend.html,summary.md,check.sarif}

name=night-$(date -u +%Y%m%dT%H%M%SZ)
tonight=$state/runs/$name
config=(${BCSURVEY_CONFIG:+--config "$BCSURVEY_CONFIG"})
baseline=
if [[ -e $state/last-good ]]; then
  baseline=$state/runs/$(<"$state/last-good")
fi

bcsurvey scan -o "$tonight" --no-graphs --label "${BCSURVEY_LABEL:-$name}" "${config[@]}" \
  ${baseline:+--reuse "$baseline"} -- "$@"

# Without a baseline every error is new, so a lost STATE cannot accept one unseen.
status=0
bcsurvey check "$tonight" ${baseline:+--baseline "$baseline"} "${config[@]}" \
  --summary "$site/summary.md" --sarif "$site/check.sarif" || status=$?
((status <= 1)) || exit 2

if [[ -z $baseline ]]; then
  printf '\n%s\n' "There was no earlier good run to compare with, so everything counts as new." | tee -a "$site/summary.md"
fi
if ((status == 1)) && [[ ${BCSURVEY_ACCEPT:-} == 1 ]]; then
  printf '\n%s\n' "This run was accepted as the new baseline." | tee -a "$site/summary.md"
  status=0
fi

bcsurvey report "$tonight" -o "$site/index.html"
if [[ -n $baseline ]]; then
  bcsurvey diff "$baseline" "$tonight" -o "$site/diff.html"
fi

if ((status == 0)); then
  echo "$name" >"$state/last-good.new"
  mv "$state/last-good.new" "$state/last-good"
  baseline=$tonight
fi

manifests=("$state"/runs/night-*Z/run.json)
runs=("${manifests[@]%/run.json}")
while ((${#runs[@]} > keep)); do
  [[ ${runs[0]} == "$baseline" ]] || rm -r "${runs[0]}"
  runs=("${runs[@]:1}")
done
sound=()
for run in "${runs[@]}"; do
  if bcsurvey trend "$run" >/dev/null; then sound+=("$run"); else echo "$run is left out of the trend." >&2; fi
done
bcsurvey trend "${sound[@]}" -o "$site/trend.html"

exit "$status"
