#!/usr/bin/env bash
# Runs as root inside the guest, at each of its two boots. It is an administrator's session.
set -euo pipefail
[[ $0 == /trial/guest-trial.sh ]] || exit 2 # never on a real machine

unit=clrunner@trial.service
results=/var/lib/clrunner/jobs/trial

fail() {
    echo "FAILED: $*"
    journalctl --no-pager --lines=60
    exit 1
}

expect() {
    [[ $2 =~ $3 ]] || fail "$1 is \"$2\", which does not match $3"
    echo "$SECONDS s: ok: $1: ${BASH_REMATCH[0]}"
}

wait_until() {
    local deadline=$((SECONDS + 300))
    until "$@"; do
        ((SECONDS < deadline)) || fail "waited in vain for: $*"
        ! systemctl --quiet is-failed "$unit" || fail "$unit failed"
        sleep 0.3
    done
}

property() {
    systemctl show --value --property="$2" "$1"
}

has_property() {
    [[ $(property "$1" "$2") == "$3" ]]
}

status() {
    clrunner status --json /etc/clrunner/jobs/trial/jobs.yaml --out $results |
        grep -m 1 -oP "\"$1\": *\"?\\K\\w+"
}

is_past() {
    (($(status step) > $1))
}

log() {
    journalctl --sync
    journalctl --no-pager --boot --output=cat --identifier=clrunner "$@"
}

# Saves the trial's job with other settings, as the given file.
variant() {
    mkdir -p "$(dirname "$1")"
    sed "$2" /trial/guest-job.yaml >"$1"
}

has_results() {
    [[ -n $(find "$1" -name job.json -exec grep -l '"done"' {} + 2>/dev/null) ]]
}

install_start_stop_start() {
    dpkg --install /trial/clrunner_*.deb >/dev/null
    expect "the user's groups" "$(id -nG clrunner)" 'render'
    expect "systemd-analyze verify" "$(systemd-analyze verify --man=no clrunner.service $unit 2>&1)" '^$'
    variant /etc/clrunner/jobs/trial/jobs.yaml ''
    mkdir /etc/systemd/system/$unit.d
    printf '[Service]\nEnvironment="OPTIONS=--no-tune --metrics %s"\n' $results/trial.prom \
        >/etc/systemd/system/$unit.d/options.conf
    systemctl enable $unit
    touch /trial/installed
    sync

    systemctl start $unit
    wait_until is_past 1500
    expect "the unit's status" "$(property $unit StatusText)" '.*chain.*'
    expect "the unit's cgroup" "$(property $unit ControlGroup)" '^/clrunner.slice/.*'
    expect "the slice's swap" "$(</sys/fs/cgroup/clrunner.slice/memory.swap.max)" '^0$'

    systemctl stop $unit
    expect "the stop's result" "$(property $unit Result)" '^success$'
    expect "the stop's exit status" "$(property $unit ExecMainStatus)" '^75$'
    expect "the state" "$(status state)" '^stopped$'
    expect "the metrics that a drop-in asked for" "$(<$results/trial.prom)" 'clrunner_[a-z_]+\{'

    local stopped_at
    stopped_at=$(status step)
    systemctl start $unit
    wait_until is_past $((stopped_at + 1500))
    expect "the log" "$(log | tr -d ,)" "[Rr]esum[a-z ]*$stopped_at"
    expect "the state" "$(status state)" '^running$'
    echo "cut the power"
    sleep infinity
}

resume_at_boot_and_after_a_kill() {
    wait_until has_property $unit SubState running
    local found_at
    found_at=$(status step)
    wait_until is_past $((found_at + 1000))
    expect "the log after the power cut" "$(log)" '[Rr]esum[a-z ]*[1-9][0-9,]*'
    systemctl kill --kill-whom=main --signal=KILL $unit
    wait_until has_property $unit NRestarts 1
    wait_until has_property $unit ActiveState inactive
    expect "the exit status" "$(property $unit ExecMainStatus)" '^0$'
    expect "the state" "$(status state)" '^done$'
    log
}

refuse_what_the_slice_cannot_hold() {
    systemctl set-property --runtime clrunner.slice MemoryMax=400M
    variant /etc/clrunner/jobs/large/jobs.yaml 's/n: 131072/n: 110000000/; 1i budget: 1GiB'
    systemctl start clrunner@large.service || true
    wait_until has_property clrunner@large.service ActiveState failed
    expect "the refusal's exit status" "$(property clrunner@large.service ExecMainStatus)" '^3$'
    expect "the refusal, as an error" "$(log --priority=err)" 'refused.*400 MiB.*clrunner.slice/memory.max'
    systemctl set-property --runtime clrunner.slice MemoryMax=80%
}

watch_a_folder() {
    systemctl start clrunner.service
    variant /etc/clrunner/watch/dropped.yaml 's/steps: 18000/steps: 700/'
    wait_until has_results /var/lib/clrunner/watch
    systemctl reload clrunner.service
    sleep 3
    expect "the watcher after a reload" "$(property clrunner.service SubState)" '^running$'
}

run_the_user_unit() {
    useradd --create-home student
    mkdir /home/student/.cache # with the kernels, which take long to build in emulation
    cp -r /var/cache/clrunner /home/student/.cache/
    chown -R student: /home/student/.cache
    local id
    id=$(id -u student)
    local manager=(runuser -u student -- env "XDG_RUNTIME_DIR=/run/user/$id" systemctl --user)
    loginctl enable-linger student
    wait_until has_property "user@$id.service" SubState running
    "${manager[@]}" start clrunner.service
    variant /home/student/clrunner/watch/own.yaml 's/steps: 18000/steps: 700/'
    wait_until has_results /home/student/clrunner/results
    "${manager[@]}" stop clrunner.service
    expect "the user unit's result" "$("${manager[@]}" show -P Result clrunner.service)" '^success$'
}

purge() {
    dpkg --purge clrunner
    expect "the watcher after the purge" "$(property clrunner.service ActiveState)" '^inactive$'
    expect "what is left" "$(ls $results/chain)" 'x.npy'
}

if [[ ! -e /trial/installed ]]; then
    install_start_stop_start
else
    resume_at_boot_and_after_a_kill
    refuse_what_the_slice_cannot_hold
    watch_a_folder
    run_the_user_unit
    purge
    echo "all is well"
fi
