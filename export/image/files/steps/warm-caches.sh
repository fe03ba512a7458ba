# Run what the daemon will, under its own settings, and keep what Numba and Matplotlib cache.
set -a
. /opt/stroke-eit/environment
mkdir -p /var/cache/stroke-eit
# onnxruntime complains that it cannot identify an emulated processor, so only a failure is shown.
/opt/stroke-eit/bin/python -P - 2> /tmp/log <<'PYTHON' || { cat /tmp/log; exit 1; }
import matplotlib.font_manager

from stroke_eit.edge.daemon.warm_up import warm_up
from stroke_eit.edge.verdicts.bundle import SHIPPED, load_bundle
from stroke_eit.edge.verdicts.classifier import Classifier, self_test

for path in SHIPPED.glob("*.bundle"):
    self_test(bundle := load_bundle(path))
    warm_up(Classifier(bundle))
PYTHON
mv /var/cache/stroke-eit /opt/stroke-eit/cache
