#!/bin/sh
# Installs the daemon as a service on 64-bit Raspberry Pi OS. Run it again to upgrade: settings and exams stay.
set -eu
umask 022
here=$(cd "$(dirname "$0")" && pwd)

refuse() {
    echo "Error: $1" >&2
    exit 2
}
[ "$(id -u)" = 0 ] || refuse "installing a service needs root: use sudo"
[ "$(dpkg --print-architecture)" = arm64 ] || refuse "this needs the 64-bit Raspberry Pi OS"
command -v raspi-config > /dev/null || refuse "raspi-config is missing, so this is not Raspberry Pi OS"

# The versions that the image has. Its hashes are for one Python only, so they are left off.
versions=$(mktemp)
trap 'rm "$versions"' EXIT
cut -d ' ' -f 1 "$here/wheels.txt" > "$versions"
python3 -m venv /opt/stroke-eit
/opt/stroke-eit/bin/pip install --quiet --prefer-binary --constraint "$versions" "$here/../..[litert]"

cp -rT --no-preserve=all "$here/files/service" /
chmod +x /usr/local/bin/stroke-eit
systemd-sysusers
install -d -m 700 -o stroke-eit -g stroke-eit /var/lib/stroke-eit /var/cache/stroke-eit

# On a Pi 5 /dev/serial0 is the debug connector; on earlier boards /dev/ttyAMA0 is Bluetooth's.
port=/dev/serial0
if grep -qs bcm2712 /proc/device-tree/compatible; then port=/dev/ttyAMA0; fi
mkdir -p /etc/stroke-eit
cd /etc/stroke-eit
[ -e profile.toml ] || printf 'port = "%s"\nsubject = "person"\n' "$port" > profile.toml
[ -e daemon.env ] || echo 'OPTIONS=--http=0.0.0.0:8080 --idle' > daemon.env

# To raspi-config, 0 is on and 1 is off.
raspi-config nonint do_spi 0
raspi-config nonint do_serial_hw 0
raspi-config nonint do_serial_cons 1
systemctl enable stroke-eit.service

stroke-eit pair "$(hostname).local:8080"
echo "Describe your front end in /etc/stroke-eit/profile.toml, restart the Pi, and scan the code above."
