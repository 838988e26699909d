# shellcheck shell=bash
# Functions for .ci/run, which run commands side by side and keep their output apart.

logs=$(mktemp -d)
touch "$logs/results"
job_ids=()

# stage runs a command, and prints all its output when it has ended.
stage() {
  local began=$SECONDS log=$logs/$BASHPID.log status result=passed
  echo "=== $* began at $began s" | tee "$log"
  # In a condition, such as before ||, a function would go on after a command of it has failed.
  set +e
  (
    set -e
    "$@"
  ) >>"$log" 2>&1
  status=$?
  set -e
  ((status == 0)) || result=FAILED
  echo "=== $* $result in $((SECONDS - began)) s" | tee -a "$logs/results" >>"$log"
  flock "$logs" cat "$log"
  rm "$log"
  return "$status"
}

# start_job runs a function in a process group of its own, so that stop_jobs can end all of it.
start_job() {
  set -m
  "$1" </dev/null &
  set +m
  job_ids+=("$!")
}

# await_jobs fails if any job has.
await_jobs() {
  local id status=0
  for id in "${job_ids[@]}"; do
    wait "$id" || status=$?
  done
  job_ids=()
  return "$status"
}

stop_jobs() {
  local id
  for id in "${job_ids[@]}"; do
    kill -- "-$id" 2>/dev/null || true
  done
  await_jobs || true
}

# list_stages prints the output of the stages that were stopped, and then how each other one ended.
list_stages() {
  find "$logs" -name '*.log' -exec cat {} +
  cat "$logs/results"
  echo "=== All took $SECONDS s"
  rm -r "$logs"
}
