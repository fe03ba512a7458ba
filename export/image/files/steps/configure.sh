python3 -m venv --without-pip /opt/stroke-eit
cd /opt/stroke-eit/lib/python3*/site-packages
python3 -m compileall -q --invalidation-mode unchecked-hash "$PWD"/stroke_eit
chmod +x /usr/local/bin/stroke-eit
SYSTEMD_LOG_LEVEL=warning systemd-sysusers

# Nothing that names the build host, and nothing secret that two devices would share.
rm -f /etc/apt/sources.list /etc/.resolv.conf.* /etc/ssh/ssh_host_*
echo stroke-eit > /etc/hostname
: > /etc/machine-id
ln -sf /run/systemd/resolve/stub-resolv.conf /etc/resolv.conf

ln -s /run/stroke-eit /etc/stroke-eit
systemctl --quiet enable systemd-networkd.service $(basename -a /etc/systemd/system/stroke-eit*.service)
systemctl --quiet disable wpa_supplicant.service systemd-networkd-wait-online.service
# No account has a password, so the console shows the status instead of a login prompt.
systemctl --quiet mask getty@.service serial-getty@.service sshd-keygen.service systemd-binfmt.service \
    apt-daily.timer apt-daily-upgrade.timer dpkg-db-backup.timer e2scrub_all.timer e2scrub_reap.service
rm /usr/lib/systemd/system-generators/systemd-ssh-generator
