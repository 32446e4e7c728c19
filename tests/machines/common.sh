# shellcheck shell=bash
# What the trials on other machines share. They need root and a Debian host.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
trees=${CLRUNNER_TREES:-$root/build/trees}

say() {
    echo "$(basename "$0"): $*" >&2
}

die() {
    say "$@"
    exit 1
}

# Makes $trees/NAME, once: a minimal Debian of the host's release, with the given packages.
make_tree() {
    local tree=$trees/$1 packages=$2 release
    [[ ! -d $tree ]] || return 0
    release=$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)
    say "making $tree with debootstrap"
    rm -rf --one-file-system "$tree.partial"
    unshare --mount --propagation private \
        debootstrap --variant=minbase --include="$packages" "$release" "$tree.partial" >/dev/null
    mv "$tree.partial" "$tree"
}

((EUID == 0)) || die "run this as root: debootstrap needs it"
grep -qx ID=debian /etc/os-release || die "this needs a Debian host"
"$root/config/setup" machines
mkdir -p "$trees"
# shellcheck disable=SC2034 # for the scripts that source this
work=$(mktemp -d "$trees/work.XXXXXX")
