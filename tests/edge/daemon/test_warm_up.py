import subprocess
import sys

SCRIPT = """
import importlib, pkgutil
from numba.core.dispatcher import Dispatcher
import stroke_eit.edge as edge
from stroke_eit.edge.daemon.warm_up import warm_up
from stroke_eit.edge.verdicts.bundle import SHIPPED, load_bundle
from stroke_eit.edge.verdicts.classifier import Classifier

for path in [*SHIPPED.glob("*.bundle"), "tests/released/head.bundle"]:
    warm_up(Classifier(load_bundle(path)))

names = [each.name for each in pkgutil.walk_packages(edge.__path__, edge.__name__ + ".")]
kernels = {
    each for name in names if "__main__" not in name
    for each in vars(importlib.import_module(name)).values() if isinstance(each, Dispatcher)
}
inner = {name for each in kernels for name in each.py_func.__code__.co_names}
print(len(kernels), *{each.__name__ for each in kernels if not each.signatures} - inner)
"""


def test_warming_up_reaches_every_kernel_of_the_device():
    """A kernel that only other kernels call is cached as part of them."""
    count, *missed = subprocess.check_output([sys.executable, "-c", SCRIPT], text=True).split()
    assert int(count) > 10 and missed == []
