"""Frozen pretrained networks, from pictures (n, 1 or 3, rows, columns) of 0 to 1 to (n, depths, features).

The layers are the transformers library's, and the weights come from Hugging Face on first use.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager

import torch
from huggingface_hub import hf_hub_download
from huggingface_hub.errors import EntryNotFoundError, HfHubHTTPError
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn.functional import layer_norm
from transformers import Dinov2Model, MobileNetV2Config, MobileNetV2Model

from stroke_eit.errors import InputError

MOBILENET = "timm/mobilenetv2_100.ra_in1k"
DINOV2 = "facebook/dinov2-small"
REVISIONS = {
    MOBILENET: "5afa12513b048c79b9147a5d210e9bdc50035481",
    DINOV2: "ed25f3a31f01632728cabb09d1542f84ab7b0056",
}


class MobileNet(nn.Module):
    """MobileNetV2's last 1280 features, averaged over the picture."""

    def __init__(self) -> None:
        super().__init__()
        self.network = MobileNetV2Model(MobileNetV2Config(tf_padding=False, layer_norm_eps=1e-5))
        weights = mobilenet_weights()
        # The weights have timm's names. Both libraries have the same convolutions and norms, in one order.
        layers = sorted({name.rpartition(".")[0] for name in weights} - {"classifier"}, key=_forward_order)
        for kind, names in (nn.Conv2d, "conv"), (nn.BatchNorm2d, "bn"):
            ours = [module for module in self.network.modules() if isinstance(module, kind)]
            for module, layer in zip(ours, [each for each in layers if names in each], strict=True):
                module.load_state_dict({name: weights[f"{layer}.{name}"] for name in module.state_dict()})
        self.requires_grad_(False).eval()

    def forward(self, pictures: Tensor) -> Tensor:
        normalised = _as_imagenet(pictures).contiguous(memory_format=torch.channels_last)
        return self.network(normalised).pooler_output[:, None]


class Dinov2(nn.Module):
    """DINOv2-small's summary token and mean patch after every third block. Sides are multiples of 14."""

    def __init__(self) -> None:
        super().__init__()
        with _fetching(DINOV2):
            self.network = Dinov2Model.from_pretrained(DINOV2, revision=REVISIONS[DINOV2])
        self.requires_grad_(False).eval()

    def forward(self, pictures: Tensor) -> Tensor:
        tokens, depths = self.network.embeddings(_as_imagenet(pictures)), []
        for block in self.network.encoder.layer:
            depths.append(tokens := block(tokens))
        normal = (layer_norm(each, each.shape[2:]) for each in depths[2::3])
        return torch.stack(
            [torch.cat([each[:, 0], each[:, 1:].mean(dim=1)], dim=1) for each in normal], dim=1
        )


def mobilenet_weights() -> dict[str, Tensor]:
    with _fetching(MOBILENET):
        return load_file(hf_hub_download(MOBILENET, "model.safetensors", revision=REVISIONS[MOBILENET]))


def _forward_order(layer: str) -> tuple[object, ...]:
    if not (inner := re.fullmatch(r"blocks\.(\d)\.(\d)\.(\w+)", layer)):
        return (-1,) if layer in ("conv_stem", "bn1") else (9,)
    stage, block, name = int(inner[1]), int(inner[2]), inner[3]
    return stage, block, stage > 0 and name != "conv_pw", name  # only the first stage begins depthwise


def _as_imagenet(pictures: Tensor) -> Tensor:
    mean, spread = pictures.new_tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])[..., None, None]
    return (pictures - mean) / spread


@contextmanager
def _fetching(repository: str) -> Iterator[None]:
    try:
        yield
    except (EntryNotFoundError, HfHubHTTPError, OSError) as error:
        raise InputError(
            f"the weights {repository} cannot be fetched from Hugging Face: go online once, "
            "or choose a model that needs none with --model"
        ) from error
