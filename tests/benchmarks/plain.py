"""What a researcher would write for each command's job, with NumPy, SciPy and scikit-fem.

Each imports only what it needs. They know their input's layout, check nothing, and are given their mesh.
Their answers are not judged: they stand for the cost of the usual method.
"""

from pathlib import Path

import numpy as np

RING = np.eye(16)
DRIVES = RING - np.roll(RING, 3, axis=1)
USED = np.abs(DRIVES) @ np.abs(DRIVES).T == 0


def table(path):
    """(frames, channels) ohms, and each channel's source, sink, plus and minus."""
    with Path(path).open() as file:
        names = next(line for line in file if not line.startswith("#")).strip().split(",")
        columns = dict(zip(names, np.loadtxt(file, delimiter=",", unpack=True), strict=True))
    quadruples = np.array([columns[name][:208] - 1 for name in ("source", "sink", "plus", "minus")], int)
    return (columns["volts"] / columns["amperes"]).reshape(-1, 208), quadruples


def convert(path, out):
    from scipy.io import savemat

    ohms, quadruples = table(path)
    savemat(out, {"vv": ohms.T, "quadruples": quadruples})


def inspect(path, out):
    from matplotlib.figure import Figure

    ohms, (source, _, plus, _) = table(path)
    matrix = np.zeros((16, 16))
    matrix[source, plus] = ohms.mean(axis=0)
    figure = Figure((12, 8), layout="constrained")
    values, noise, reciprocity, trend = figure.subplots(2, 2).flat
    values.plot(ohms.mean(axis=0))
    noise.semilogy(ohms.std(axis=0))
    figure.colorbar(reciprocity.imshow(matrix - matrix.T))
    trend.plot(np.linalg.norm(ohms - ohms[0], axis=1))
    figure.savefig(out)


def profiles(paths):
    """For each recording: its mean, a DN matrix by least squares, and the textbook's VHED."""
    from tests import textbook

    modes, fit = textbook.basis(2 * np.pi * np.arange(16) / 16)[:, 1:], None
    for path in paths:
        ohms, (source, sink, plus, minus) = table(path)
        if fit is None:
            rows = np.einsum("ci,cj->cij", modes[source] - modes[sink], modes[plus] - modes[minus])
            fit, uniform = (
                np.linalg.pinv(rows.reshape(208, -1)),
                np.einsum("cii,i", rows, 1 / np.diag(textbook.D)),
            )
        mean = ohms.mean(axis=0)
        change = (fit @ (mean / np.median(mean / uniform) - uniform)).reshape(32, 32)
        yield textbook.profiles(np.linalg.inv(np.linalg.inv(textbook.D) + change), 2).real.ravel()


def listed(labels):
    rows = [line.split(",") for line in Path(labels).read_text().splitlines()[1:]]
    return [Path(labels).with_name(row[0]) for row in rows], [row[1] for row in rows]


def features(labels, out):
    paths, classes = listed(labels)
    np.savez(out, features=list(profiles(paths)), label=classes)


def logits(paths, network):
    import onnxruntime

    session = onnxruntime.InferenceSession(network)
    (given,) = session.get_inputs()
    rows = (np.resize(row, (1, given.shape[1])).astype(np.float32) for row in profiles(paths))
    return np.array([session.run(None, {given.name: row})[0][0, :3] for row in rows])


def classify(path, network):
    print(logits([path], network))


def evaluate(labels, network):
    from sklearn.metrics import confusion_matrix, roc_auc_score

    paths, classes = listed(labels)
    scores, bleeds = logits(paths, network), np.array(classes) == "bleed"
    print(roc_auc_score(bleeds, scores[:, 2]), confusion_matrix(bleeds, scores.argmax(axis=1) == 2))


class Head:
    """Linear tetrahedra with point electrodes, and one sparse LU for each conductivity."""

    def __init__(self, path):
        from skfem import Basis, ElementTetP1, MeshTet
        from skfem.models import laplace

        self.mesh = mesh = dict(np.load(path))
        basis = Basis(MeshTet(mesh["points"].T.copy(), mesh["tets"].T.copy()), ElementTetP1(), intorder=1)
        self.elemental, self.centres = laplace.elemental(basis), mesh["points"][mesh["tets"]].mean(axis=1)
        self.hats = np.array([each[0].grad[..., 0] for each in basis.basis]) * np.sqrt(basis.dx.sum(axis=1))
        self.loads = np.zeros((basis.N, 16))
        self.loads[mesh["electrodes"]] = DRIVES.T

    def fields(self, sigma):
        from scipy.sparse import csc_array
        from scipy.sparse.linalg import splu

        stiffness = csc_array((self.elemental.data * np.tile(sigma, 16), tuple(self.elemental.indices)))
        stiffness[0, 0] *= 2  # the ground
        factors = splu(stiffness, "MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True})
        return factors.solve(self.loads)

    def ohms(self, sigma):
        return (self.loads.T @ self.fields(sigma))[USED]

    def with_bleed(self, centre_mm, radius_mm):
        return np.where(np.linalg.norm(self.centres - centre_mm, axis=1) < radius_mm, 0.7, self.mesh["sigma"])

    def jacobian(self):
        """(channels, elements)."""
        gradients = np.einsum("cxe,ecd->edx", self.hats, self.fields(self.mesh["sigma"])[self.mesh["tets"]])
        return -(gradients @ gradients.swapaxes(1, 2))[:, USED].T


def simulate(mesh, frames, out):
    head = Head(mesh)
    ohms = head.ohms(head.with_bleed((20, 10, 5), 19))
    np.save(out, np.random.default_rng().normal(ohms, 1e-3 * ohms.std(), (int(frames), len(ohms))))


def design(mesh, heads):
    """An ideal observer from other heads' scatter, with bleeds to first order. It proposes nothing."""
    head, rng = Head(mesh), np.random.default_rng(0)
    sigma = head.mesh["sigma"]
    scatter = np.cov(
        [head.ohms(sigma * rng.lognormal(0, 0.2, len(sigma))) for _ in range(int(heads))], rowvar=False
    )
    bleeds = [
        head.with_bleed(site, radius) - sigma
        for site in rng.normal(0, 25, (84, 3))
        for radius in (6, 11, 19, 29)
    ]
    signals = head.jacobian() @ np.transpose(bleeds)
    print(np.sum(signals * np.linalg.solve(scatter + 1e-6 * np.eye(208), signals), axis=0))


def reconstruct(mesh, path, reference, out):
    import nibabel

    head = Head(mesh)
    jacobian, change = head.jacobian(), table(path)[0].mean(axis=0) - table(reference)[0].mean(axis=0)
    gram = jacobian @ jacobian.T
    values = np.linalg.solve(gram + 1e-3 * gram.trace() / 208 * np.eye(208), change) @ jacobian
    volume, _ = np.histogramdd(head.centres, 48, weights=values)
    nibabel.save(nibabel.Nifti1Image(volume.astype(np.float32), np.diag([4, 4, 4, 1])), out)


def monitor(mesh, path):
    """Each minute's median, and its changes over four spans, whitened and matched against 3,000 places."""
    from itertools import islice

    import stroke_eit

    jacobian, frames, minutes = Head(mesh).jacobian()[:, :3000], stroke_eit.read(path), []
    while minute := [frame.ohms for frame in islice(frames, 60)]:
        minutes.append(np.median(minute, axis=0))
        drift = np.diff(minutes[-120:], axis=0)
        changes = minutes[-1] - np.array([minutes[max(-span, -len(minutes))] for span in (15, 30, 60, 120)])
        print((np.linalg.solve(drift.T @ drift + 1e-4 * np.eye(208), changes.T).T @ jacobian).max())
