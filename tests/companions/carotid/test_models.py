import numpy as np
import pytest
import torch
from skimage.data import chelsea
from torch.nn.functional import interpolate

from stroke_eit.companions.carotid import COMPANION, backbone, classical, networks, transfer
from stroke_eit.companions.carotid.sonogram import Sonogram
from stroke_eit.companions.declaration import TrainingSet
from stroke_eit.companions.fitting import Fitted
from stroke_eit.errors import InputError
from tests.companions.carotid.phantoms import artery, speckled
from tests.companions.test_model import RELEASED


@pytest.fixture(autouse=True)
def one_thread():
    """More would only wait for each other on these small tensors."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(before)


@pytest.fixture
def online(data):
    """The weights are fetched only where the measured data is wanted too."""
    try:
        return backbone.mobilenet_weights()
    except InputError as error:
        pytest.skip(str(error))


def training_set(rows, labels):
    return TrainingSet(
        list(rows[:, None]), labels, np.arange(len(labels)), tuple(map(str, set(labels))), 1, 0
    )


def test_class_distance_is_the_papers_formula():
    rows = np.array([[-3, 0], [3, 2], [6, 0], [14, 2], [0, 0], [0, 2]])
    assert classical.class_distance(rows[:4], np.array([0, 0, 1, 1])) == pytest.approx([10 / 5, 0])
    assert classical.class_distance(rows, np.array([0, 0, 1, 1, 2, 2])) == pytest.approx([10 / 4, 0])


@pytest.mark.parametrize("fit", [classical.cart, classical.logistic, classical.forest])
def test_the_22_telling_features_are_selected_whatever_their_scale(fit):
    labels, telling = np.arange(200) % 2, np.arange(63) >= 41
    rows = (np.random.default_rng(0).normal(size=(200, 63)) + 2 * np.outer(labels, telling)) * np.logspace(
        3, -3, 63
    )
    model = fit(training_set(rows[:100], labels[:100]))
    assert np.array_equal(model["selectkbest"].get_support(), telling)
    assert model.score(rows[100:], labels[100:]) > 0.9


def test_augmentation_flips_turns_and_shifts_within_its_limits():
    y, x = torch.meshgrid(*[torch.linspace(-31 / 32, 31 / 32, 32)] * 2, indexing="ij")
    moved = networks.augment(torch.stack([x, y]).expand(300, -1, -1, -1), torch.Generator().manual_seed(0))
    along = moved[:, :, 16, 17] - moved[:, :, 16, 16]
    down = moved[:, 1, 17, 16] - moved[:, 1, 16, 16]
    assert 40 < torch.rad2deg((along[:, 1] / along[:, 0]).atan()).abs().max() <= 45.01
    assert len(set(zip((along[:, 0] > 0).tolist(), (down > 0).tolist(), strict=True))) == 4
    assert 0.18 < moved[:, :, 15:17, 15:17].mean(dim=(2, 3)).abs().max() <= 0.201


def test_squash_and_margin_loss():
    assert networks.squash(torch.tensor([[[3.0, 4.0]]])).ravel().tolist() == pytest.approx([15 / 26, 20 / 26])
    assert networks.margin_loss(torch.tensor([[0.5, 0.3, 0.05]]), torch.tensor([0])) == pytest.approx(
        0.16 + 0.02
    )


@pytest.mark.parametrize("name", ["cnn", "capsule"])
def test_a_network_learns_plaque_from_a_few_pictures(name):
    method, labels = COMPANION.methods[name], np.arange(40) % 2
    pictures = (artery((64, 64), radii=(0.25, 0.25), plaque=label == 1)[0] for label in labels)
    rows = np.concatenate(
        [method.inputs(Sonogram(speckled(each, seed))) for seed, each in enumerate(pictures)]
    )
    outputs = Fitted.of(method, training_set(rows[:24], labels[:24])).outputs(rows[24:])
    probabilities = np.array([method.pool(each[None], 2) for each in outputs])
    assert np.array_equal(probabilities.argmax(axis=1), labels[24:])
    assert probabilities.sum(axis=1) == pytest.approx(1)


@pytest.mark.parametrize(("classes", "depth"), [(2, 0), (3, 0), (2, 3)])
def test_the_new_layer_uses_early_depths_only_if_they_tell(classes, depth):
    labels = np.arange(240) % classes
    rows = np.random.default_rng(0).normal(size=(240, 4, 30))
    rows[:, depth, :12] += 2 * (labels[:, None] == np.arange(12) % classes)
    rows = np.float32(50 + 9 * rows)
    layer = transfer.new_layer(training_set(rows[:120], labels[:120]))
    assert np.mean(Fitted(layer).outputs(rows[120:]).argmax(axis=1) == labels[120:]) > 0.9
    assert layer[1].weight[:, :90].any() == (depth == 0)


def test_views_follow_the_picture_and_repeat():
    picture = artery((32, 32))[0][None, None]
    views = transfer.with_views(picture)
    assert np.array_equal(views[:1], picture) and not np.allclose(views[1], views[2])
    assert np.array_equal(views, transfer.with_views(picture))


def test_mobilenet_knows_a_cat(online):
    cat = interpolate(torch.tensor(chelsea() / np.float32(255)).permute(2, 0, 1)[None], 224, mode="area")
    logits = backbone.MobileNet()(cat)[0, 0] @ online["classifier.weight"].T + online["classifier.bias"]
    assert logits.softmax(0)[281:286].sum() > 0.8  # ImageNet's five house cats


@pytest.mark.parametrize("name", ["MobileNet", "Dinov2"])
def test_the_pretrained_networks_give_the_features_of_the_first_release(online, name):
    picture = torch.linspace(0, 1, 224**2).view(1, 1, 224, 224) * torch.tensor(artery((224, 224))[0])
    features = getattr(backbone, name)()(picture).ravel()[::8]
    assert features.numpy() == pytest.approx(np.load(RELEASED / "pretrained.npz")[name], abs=1e-3)


def test_weights_that_cannot_be_fetched_get_a_message(monkeypatch, tmp_path):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    with pytest.raises(InputError, match=r"mobilenetv2.*go online"):
        backbone.MobileNet()
