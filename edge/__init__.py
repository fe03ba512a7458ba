"""All that runs on the device, from frames to a verdict."""

import os

# onnxruntime reports usage to its maker unless this is set before it is imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
