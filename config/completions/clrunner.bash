# Completion of clrunner for bash.

# Fills COMPREPLY with what compgen offers for the current word.
_clrunner_offer() {
    mapfile -t -O "${#COMPREPLY[@]}" COMPREPLY < <(compgen "$@" -- "$current")
}

_clrunner_paths() {
    compopt -o filenames 2>/dev/null
    _clrunner_offer "$@"
}

_clrunner_examples() {
    local folder example
    folder=$(dirname "$(readlink -f "$(command -v "${COMP_WORDS[0]}")")")
    for example in "$folder"/{examples,../share/clrunner/examples}/*/jobs.yaml; do
        [[ -e $example ]] && basename "$(dirname "$example")"
    done
}

_clrunner() {
    local commands="run plan status verify show export check devices selftest init slurm"
    local current=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]}
    local word command='' options="--events --quiet --verbose --help --version"
    local jobs="--out --budget --device --set --only --config"
    COMPREPLY=()

    # Bash makes three words of --name=value.
    if [[ $current == = ]]; then
        current=
    elif [[ $previous == = ]]; then
        previous=${COMP_WORDS[COMP_CWORD - 2]}
    fi
    for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
        [[ -z $command && " $commands " == *" $word "* ]] && command=$word
    done

    case $previous in
    --out | --to) _clrunner_paths -d ;;
    --config | --metrics) _clrunner_paths -f ;;
    --device) _clrunner_offer -W "auto gpu cpu" ;;
    --parallel) _clrunner_offer -W "auto" ;;
    --form) _clrunner_offer -W "local wrapper group item halo ahead" ;;
    --budget | --set | --only | --max-time | --partition | --time | --grace | --sbatch) ;;
    --max-array | --points-per-task | --driver-memory | --step | --events) ;;
    init) [[ $current != -* ]] && _clrunner_offer -W "$(_clrunner_examples)" ;;
    *) false ;;
    esac && return

    case ${command:-run} in
    run)
        options+=" $jobs --restart --retry --max-time --watch --parallel --no-tune --form"
        options+=" --profile --metrics --json"
        ;;
    plan) options+=" $jobs --no-tune --form --json" ;;
    status) options+=" $jobs --metrics --json" ;;
    verify | show) options+=" $jobs --json" ;;
    export) options+=" $jobs --to --step --failed" ;;
    check) options+=" $jobs" ;;
    devices) options+=" --config --json" ;;
    selftest) options+=" --device --config --json" ;;
    slurm)
        options+=" $jobs --retry --no-tune --form --profile --partition --time --grace --sbatch"
        options+=" --max-array --points-per-task --driver-memory --shared-memory"
        ;;
    esac

    if [[ $current == -* || $command == devices || $command == selftest ]]; then
        _clrunner_offer -W "$options"
        return
    fi
    [[ -z $command ]] && _clrunner_offer -W "$commands"
    [[ $command != init ]] && _clrunner_paths -f -X '!*.y*ml'
    _clrunner_paths -d
}

complete -F _clrunner clrunner
