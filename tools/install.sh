#!/bin/bash
# Installs, upgrades and removes sthog on Debian or Raspberry Pi OS, Bookworm or Trixie. Safe to run again.
set -euo pipefail

usage() {
    cat >&2 <<'TEXT'
usage: install.sh                    install or upgrade, and restart what runs
       install.sh agent BUNDLE       the same, and set up the camera that the bundle is for
       install.sh matcher [BUNDLE]   the same with the matcher's libraries; with a bundle, set it up
       install.sh remove [--purge]   remove; with --purge also the settings, credentials and stored data
Set STHOG_EXTRAS=postgres to add that extra. DESTDIR stages the files there, and leaves the system alone.
TEXT
    exit 2
}
fail() { echo "install.sh: $*" >&2; exit 1; }

source=$(cd "$(dirname "$0")/.." && pwd)
root=${DESTDIR:-}
venv=$root/opt/sthog etc=$root/etc/sthog units=$root/etc/systemd/system command=$root/usr/local/bin/sthog
python=${PYTHON:-/usr/bin/python3}
action=${1:-upgrade} bundle=${2:-}
umask 022
[ -n "$root" ] || [ "$(id -u)" = 0 ] || fail "run it with sudo"

# An image that is being built has no systemd running yet.
running() { [ -z "$root" ] && [ -d /run/systemd/system ]; }

install_program() {
    local extras=$1
    if ! "$python" -c 'import ensurepip' 2>/dev/null; then
        apt-get update -qq && apt-get install -y -qq python3-venv
    fi
    # picamera2 comes from the system, so the system's packages stay in sight. Rebuilt if Python has changed.
    if ! "$venv/bin/python" -c 'import pip' 2>/dev/null; then
        "$python" -m venv --clear --system-site-packages "$venv"
    fi
    touch "$venv/extras"
    echo "$extras,${STHOG_EXTRAS:-}" | tr , '\n' | sort -u - "$venv/extras" -o "$venv/extras"
    extras=$(sed '/^$/d' "$venv/extras" | paste -sd,)
    # picamera2's compiled parts break if another numpy hides the system's.
    "$python" -I - >"$venv/constraints.txt" <<'PYTHON'
import importlib.metadata as metadata
for numpy in metadata.distributions(name="numpy"):
    print(f"numpy=={numpy.version}")
    if numpy.version.startswith("1."):
        print("opencv-python-headless<4.12")
    break
PYTHON
    # A copy is built, so that root leaves nothing behind in the user's checkout.
    work=$(mktemp -d) && trap 'rm -rf "$work"' EXIT
    cp -r "$source"/{pyproject.toml,README.md,agent,models} "$work"
    "$venv/bin/python" -m pip install --quiet --prefer-binary -c "$venv/constraints.txt" "$work${extras:+[$extras]}"
    install -D -m 644 -t "$units" "$source"/systemd/*.service
    mkdir -p "$(dirname "$command")"
    ln -sfn "$venv/bin/sthog" "$command"
    if [ -e "$etc/site/site.json" ]; then  # a release may need other access rules
        "$command" site refresh --folder "$etc/site" >/dev/null
        if running; then systemctl try-reload-or-restart mosquitto.service; fi
    fi
    if running; then
        systemctl daemon-reload
        systemctl try-restart sthog-matcher.service 'sthog-agent@*.service'
    fi
}

# Links in a bundle are copied as the files that they lead to, since LoadCredential passes over links.
check_links() {
    local link
    link=$(find -L "$bundle/" -maxdepth 1 -type l -print -quit)
    [ -z "$link" ] || fail "$link is a symbolic link that leads nowhere"
    [ ! -d "$etc/$1" ] || link=$(find "$etc/$1/" -maxdepth 1 -type l -print -quit)
    [ -z "$link" ] || fail "$link is a symbolic link, which systemd does not give the unit: put the file itself there"
}

# The operator's settings.env is never overwritten.
set_up() {
    local role=$1 folder=$etc/$2 unit=$3
    mkdir -p "$etc"
    install -d -m 700 "$folder"
    [ "$bundle" -ef "$folder" ] || find -L "$bundle/" -maxdepth 1 -type f ! -name settings.env -exec install -m 600 -t "$folder" {} +
    if [ ! -e "$folder/settings.env" ]; then
        local first=$bundle/settings.env
        [ -e "$first" ] || first=$source/systemd/$role.env.example
        install -m 600 "$first" "$folder/settings.env"
    fi
    [ -n "$root" ] || systemctl enable --quiet "$unit"
    if running; then systemctl restart --no-block "$unit"; fi
    echo "$unit is set up. Its settings are in $folder/settings.env"
}

case $action in
upgrade) install_program "" ;;
agent)
    [ -n "$bundle" ] || usage
    grep -qs '^STHOG_CAMERA=' "$bundle/site.env" || fail "$bundle is not a camera's bundle: see 'sthog site add camera'"
    name=$(basename "$(cd "$bundle" && pwd)")
    [[ $name =~ ^[A-Za-z0-9_-]+$ && $name != site && $name != matcher ]] || fail "rename $bundle with letters, digits, - and _"
    check_links "$name"
    install_program ""
    set_up agent "$name" "sthog-agent@$name.service"
    ;;
matcher)
    [ -z "$bundle" ] || [ -e "$bundle/http.pem" ] || fail "$bundle is not a matcher's bundle: see 'sthog site init'"
    [ -z "$bundle" ] || check_links matcher
    install_program matcher
    [ -z "$bundle" ] || set_up matcher matcher sthog-matcher.service
    ;;
remove)
    [ -z "$bundle" ] || [ "$bundle" = --purge ] || usage
    if running; then systemctl stop 'sthog-*.service'; fi
    rm -rf "$venv" "$command" "$units"/sthog-{agent@,matcher}.service "$units"/multi-user.target.wants/sthog-*.service
    if running; then systemctl daemon-reload; fi
    if [ "$bundle" = --purge ]; then
        rm -rf "$etc" "$root"/var/lib/{,private/}sthog "$root/etc/mosquitto/conf.d/sthog.conf"
    else
        echo "Kept $etc and $root/var/lib/sthog, whose data no longer expires. --purge removes them."
    fi
    ;;
*) usage ;;
esac
