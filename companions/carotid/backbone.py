"""Pretrained networks that turn pictures, (n, 1 or 3, rows, columns) from 0 to 1, into maps of features.

The weights come from Hugging Face on first use. The layers are written out, since the libraries that
have them bring torchvision or take seconds to load.
"""

from collections import OrderedDict

import torch
from huggingface_hub import hf_hub_download
from huggingface_hub.errors import EntryNotFoundError, HfHubHTTPError
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn.functional import gelu, interpolate, layer_norm, linear, relu6, scaled_dot_product_attention

from stroke_eit.errors import InputError

MOBILENET = "timm/mobilenetv2_100.ra_in1k"
DINOV2 = "facebook/dinov2-small"
REVISIONS = {
    MOBILENET: "5afa12513b048c79b9147a5d210e9bdc50035481",
    DINOV2: "ed25f3a31f01632728cabb09d1542f84ab7b0056",
}
# Sandler et al. 2018, table 2: expansion, channels, blocks, and the first block's stride.
STAGES = (
    (1, 16, 1, 1),
    (6, 24, 2, 2),
    (6, 32, 3, 2),
    (6, 64, 4, 2),
    (6, 96, 3, 1),
    (6, 160, 3, 2),
    (6, 320, 1, 1),
)


def pretrained(repository: str) -> dict[str, Tensor]:
    try:
        return load_file(hf_hub_download(repository, "model.safetensors", revision=REVISIONS[repository]))
    except (EntryNotFoundError, HfHubHTTPError, OSError) as error:
        raise InputError(
            f"the weights {repository} cannot be fetched from Hugging Face: go online once, "
            "or choose a model that needs none with --model"
        ) from error


def _as_imagenet(pictures: Tensor) -> Tensor:
    mean, spread = pictures.new_tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])[..., None, None]
    return (pictures - mean) / spread


def _layers(*convolutions: tuple[str, nn.Conv2d]) -> OrderedDict[str, nn.Module]:
    """Each convolution with its batch norm, and a ReLU6 between them, under the names that timm uses."""
    layers: OrderedDict[str, nn.Module] = OrderedDict()
    for number, (name, convolution) in enumerate(convolutions, 1):
        layers |= {name: convolution, f"bn{number}": nn.BatchNorm2d(convolution.out_channels)}
        if number < len(convolutions):
            layers[f"act{number}"] = nn.ReLU6()
    return layers


class _InvertedResidual(nn.Sequential):
    def __init__(self, inputs: int, outputs: int, expansion: int, stride: int) -> None:
        wide = inputs * expansion
        depthwise = "conv_dw", nn.Conv2d(wide, wide, 3, stride, 1, groups=wide, bias=False)
        narrow = nn.Conv2d(wide, outputs, 1, bias=False)
        if expansion == 1:
            super().__init__(_layers(depthwise, ("conv_pw", narrow)))
        else:
            super().__init__(
                _layers(("conv_pw", nn.Conv2d(inputs, wide, 1, bias=False)), depthwise, ("conv_pwl", narrow))
            )
        self.skips = inputs == outputs and stride == 1

    def forward(self, maps: Tensor) -> Tensor:
        return maps + super().forward(maps) if self.skips else super().forward(maps)


class MobileNet(nn.Module):
    """MobileNetV2: 1280 features for each 32x32 pixels."""

    def __init__(self) -> None:
        super().__init__()
        self.conv_stem, self.bn1 = nn.Conv2d(3, 32, 3, 2, 1, bias=False), nn.BatchNorm2d(32)
        self.blocks, inputs = nn.Sequential(), 32
        for expansion, channels, count, stride in STAGES:
            rest = (_InvertedResidual(channels, channels, expansion, 1) for _ in range(count - 1))
            self.blocks.append(nn.Sequential(_InvertedResidual(inputs, channels, expansion, stride), *rest))
            inputs = channels
        self.conv_head, self.bn2 = nn.Conv2d(inputs, 1280, 1, bias=False), nn.BatchNorm2d(1280)
        weights = pretrained(MOBILENET)
        self.load_state_dict({name: each for name, each in weights.items() if "classifier" not in name})
        self.requires_grad_(False).eval()

    def forward(self, pictures: Tensor) -> Tensor:
        maps = _as_imagenet(pictures).contiguous(memory_format=torch.channels_last)
        maps = self.blocks(relu6(self.bn1(self.conv_stem(maps))))
        return relu6(self.bn2(self.conv_head(maps)))


class Dinov2(nn.Module):
    """DINOv2-small, a vision transformer, for square pictures whose side is a multiple of 14."""

    def __init__(self, side: int) -> None:
        super().__init__()
        weights = pretrained(DINOV2)
        self.patches = nn.Conv2d(3, 384, 14, 14)
        self.patches.load_state_dict(_under("embeddings.patch_embeddings.projection.", weights))
        first, grid = weights["embeddings.position_embeddings"].split([1, 37 * 37], dim=1)
        grid = interpolate(grid.mT.unflatten(2, (37, 37)), side // 14, mode="bicubic")
        self.summary = nn.Parameter(weights["embeddings.cls_token"] + first)
        self.positions = nn.Parameter(grid)
        self.blocks = nn.ModuleList(_Attending(_under(f"encoder.layer.{n}.", weights)) for n in range(12))
        self.requires_grad_(False).eval()

    def forward(self, pictures: Tensor) -> list[Tensor]:
        """After each block: (n, the summary token and then the patches row by row, 384)."""
        patches = (self.patches(_as_imagenet(pictures)) + self.positions).flatten(2).mT
        tokens = torch.cat([self.summary.expand(len(pictures), -1, -1), patches], dim=1)
        return [tokens := block(tokens) for block in self.blocks]


class _Attending(nn.Module):
    def __init__(self, weights: dict[str, Tensor]) -> None:
        super().__init__()
        self.weights = nn.ParameterDict({name.replace(".", "_"): each for name, each in weights.items()})

    def forward(self, tokens: Tensor) -> Tensor:
        def layer(name: str) -> tuple[Tensor, Tensor]:
            return self.weights[f"{name}_weight"], self.weights[f"{name}_bias"]

        normal = layer_norm(tokens, [384], *layer("norm1"), eps=1e-6)
        query, key, value = (
            linear(normal, *layer(f"attention_attention_{name}")).unflatten(2, (6, 64)).transpose(1, 2)
            for name in ("query", "key", "value")
        )
        heard = scaled_dot_product_attention(query, key, value).transpose(1, 2).flatten(2)
        tokens = tokens + self.weights["layer_scale1_lambda1"] * linear(
            heard, *layer("attention_output_dense")
        )
        hidden = gelu(linear(layer_norm(tokens, [384], *layer("norm2"), eps=1e-6), *layer("mlp_fc1")))
        return tokens + self.weights["layer_scale2_lambda1"] * linear(hidden, *layer("mlp_fc2"))


def _under(prefix: str, weights: dict[str, Tensor]) -> dict[str, Tensor]:
    return {name.removeprefix(prefix): each for name, each in weights.items() if name.startswith(prefix)}
