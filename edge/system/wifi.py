"""wpa_supplicant serves both ways: as a client of the owner's network, and as an access point."""

from hashlib import pbkdf2_hmac

from stroke_eit.edge.system.device import Settings

ACCESS_POINT_ADDRESS = "192.168.4.1"  # as in 10-access-point.network


def supplicant_configuration(settings: Settings) -> str:
    """The name and the key are written in hexadecimal, so no character in them can be taken for syntax."""
    joining = settings.wifi == "join"
    ssid = (settings.wifi_name if joining else settings.name).encode()
    key = pbkdf2_hmac("sha1", settings.wifi_password.encode(), ssid, 4096, 32)  # IEEE 802.11i
    role = (
        ["scan_ssid=1"]
        if joining
        else ["mode=2", "frequency=2437", "proto=RSN", "pairwise=CCMP", "group=CCMP", "wps_disabled=1"]
    )
    lines = [
        "p2p_disabled=1",
        *([f"country={settings.wifi_country.upper()}"] if settings.wifi_country else []),
        *("network={", f"ssid={ssid.hex()}", f"psk={key.hex()}", "key_mgmt=WPA-PSK", *role, "}"),
    ]
    return "\n".join(lines) + "\n"
